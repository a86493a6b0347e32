package __bridge;

import java.util.BitSet;

/** Notes which probes have run. */
public final class Hits {
    private static final BitSet PROBES = new BitSet();

    private Hits() {}

    public static synchronized boolean hit(int probe) {
        PROBES.set(probe);
        return true;
    }

    public static boolean test(int probe, boolean value) {
        return hit(value ? probe + 1 : probe) && value;
    }

    static synchronized Object[] take() {
        Object[] probes = PROBES.stream().boxed().toArray();
        PROBES.clear();
        return probes;
    }
}
