package subject;

import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.regex.Pattern;

/** Records episodes while the tests run. An instance is one running function, whose probes hand their values on unchanged. */
public final class BridgeTrace {
    private static final String FILE = "{folder}/episodes/" + UUID.randomUUID();
    /** How the names of the project's own classes start. */
    private static final String PROJECT = "{project}";
    private static final int EPISODES = 5000;
    private static final int EPISODES_OF_A_TEST = 200;
    private static final int CALLS = 300;
    private static final int SHOWN_VALUES = 400;
    private static final int SHOWN_TEXT = 2000;
    private static final String UNKNOWN = "{\"$unknown\":true}";
    /** The classes whose methods only compute, or change only their own object. */
    private static final Pattern PURE = Pattern.compile(
        "java\\.(lang\\.(?!Thread|Process|Runtime)|util\\.(?!concurrent\\.(locks|\\w*Exec)|logging|Timer)|time|math|text|net\\.URI"
            + "|nio\\.\\w+$|io\\.(String|ByteArray|CharArray)).*|sun\\.nio\\.(fs|cs).*|com\\.google\\.common\\.collect.*");
    private static final Pattern VALUE = Pattern.compile("java\\.(time|math|net\\.UR|util\\.(UUID|Date|Locale)|io\\.File$).*|sun\\.nio\\.fs.*Path");
    private static final ThreadLocal<Episode> CURRENT = new ThreadLocal<>();
    private static final Map<String, Integer> COUNTS = new HashMap<>();
    private static int total;

    private static final class Call {
        String method;
        String callee;
        String kind;
        String[] arguments;
    }

    private static final class Episode {
        int function;
        String test;
        Object[] inputs;
        String shownInputs;
        final List<Call> calls = new ArrayList<>();
        final Set<Integer> marks = new TreeSet<>();
    }

    private final Episode episode;
    private final boolean isRoot;
    /** By their site, the calls whose arguments are being evaluated. */
    private final Map<Integer, Call> pending = new HashMap<>();
    private String outcome = "{\"returns\":null}";

    private BridgeTrace(Episode episode, boolean isRoot) {
        this.episode = episode;
        this.isRoot = isRoot;
    }

    /** Begins an episode, or joins the one that is running. The inputs are names and values in turn. */
    public static BridgeTrace enter(int function, String name, boolean isCompared, Object[] inputs) {
        Episode running = CURRENT.get();
        if (running != null) {
            synchronized (running) {
                int last = running.calls.size() - 1;
                // That call has turned out to stay in the region.
                if (last >= 0 && running.calls.get(last).method.equals(name)) running.calls.remove(last);
            }
            return new BridgeTrace(running, false);
        }
        String test = isCompared && total < EPISODES ? currentTest() : null;
        synchronized (COUNTS) {
            if (test == null || COUNTS.merge(function + test, 1, Integer::sum) > EPISODES_OF_A_TEST) return new BridgeTrace(null, false);
            total++;
        }
        Episode made = new Episode();
        made.function = function;
        made.test = test;
        made.inputs = inputs;
        made.shownInputs = showInputs(inputs);
        CURRENT.set(made);
        return new BridgeTrace(made, true);
    }

    private static String currentTest() {
        String test = "";
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (frame.getClassName().startsWith(PROJECT) && !frame.getClassName().matches("(java|jdk|sun|org\\.junit|junit)\\..*")) {
                test = frame.getClassName() + "." + frame.getMethodName();
            }
        }
        return test;
    }

    public void returns(Object value) {
        if (isRoot) outcome = "{\"returns\":" + show(value) + "}";
    }

    /** An error that the machine threw by itself has a message that depends on how the code is spelled. */
    public void fails(Throwable error) {
        boolean isCrash = error instanceof NullPointerException || error instanceof IndexOutOfBoundsException || error instanceof ClassCastException;
        outcome = isCrash ? "{\"crashes\":" + quote(error.getClass().getSimpleName()) + "}" : "{\"throws\":" + show(error) + "}";
    }

    public void leave() {
        if (!isRoot) return;
        CURRENT.remove();
        List<String> calls = new ArrayList<>();
        String marks;
        synchronized (episode) {
            for (Call call : episode.calls) {
                calls.add("{\"callee\":" + quote(call.callee) + ",\"kind\":\"" + call.kind + "\",\"arguments\":[" + String.join(",", call.arguments) + "]}");
            }
            marks = episode.marks.toString();
        }
        String line = "{\"function\":" + episode.function + ",\"test\":" + quote(episode.test) + ",\"inputs\":" + episode.shownInputs
            + ",\"calls\":" + calls + ",\"outcome\":" + outcome + ",\"afterwards\":" + showInputs(episode.inputs) + ",\"marks\":" + marks
            + ",\"isCut\":" + (calls.size() >= CALLS) + "}\n";
        synchronized (COUNTS) {
            try (FileOutputStream file = new FileOutputStream(FILE, true)) {
                file.write(line.getBytes(StandardCharsets.UTF_8));
            } catch (IOException error) {
                total = EPISODES;
            }
        }
    }

    public boolean hit(int mark) {
        if (episode != null) {
            synchronized (episode) {
                episode.marks.add(mark);
            }
        }
        return true;
    }

    public boolean test(int mark, boolean value) {
        hit(value ? mark + 1 : mark);
        return value;
    }

    /**
     * Notes the receiver of a call, or one of its arguments. A piece reads `site kind callee count index last`, where the
     * receiver has the index -1, and `last` is that of the last piece that has a probe.
     */
    public <T> T piece(String piece, T value) {
        if (episode == null) return value;
        String[] words = piece.split(" ");
        int site = Integer.parseInt(words[0]);
        int index = Integer.parseInt(words[4]);
        boolean isPure = index < 0 && value != null && (value instanceof Enum || PURE.matcher(value.getClass().getName()).matches());
        synchronized (episode) {
            Call call = pending.computeIfAbsent(site, unused -> newCall(words));
            if (isPure) call.kind = null;
            if (index >= 0 && call.kind != null) call.arguments[index] = show(value);
            if (words[4].equals(words[5]) && pending.remove(site).kind != null && episode.calls.size() < CALLS) episode.calls.add(call);
        }
        return value;
    }

    private static Call newCall(String[] words) {
        Call call = new Call();
        call.kind = words[1];
        call.callee = words[2];
        call.method = call.callee.substring(call.callee.lastIndexOf('.') + 1);
        call.arguments = Collections.nCopies(Integer.parseInt(words[3]), UNKNOWN).toArray(new String[0]);
        return call;
    }

    // One for each primitive, so that the call picks the overload that it would without a probe.
    public boolean piece(String piece, boolean value) { return piece(piece, Boolean.valueOf(value)); }
    public byte piece(String piece, byte value) { return piece(piece, Byte.valueOf(value)); }
    public short piece(String piece, short value) { return piece(piece, Short.valueOf(value)); }
    public char piece(String piece, char value) { return piece(piece, Character.valueOf(value)); }
    public int piece(String piece, int value) { return piece(piece, Integer.valueOf(value)); }
    public long piece(String piece, long value) { return piece(piece, Long.valueOf(value)); }
    public float piece(String piece, float value) { return piece(piece, Float.valueOf(value)); }
    public double piece(String piece, double value) { return piece(piece, Double.valueOf(value)); }

    private static String showInputs(Object[] inputs) {
        List<String> fields = new ArrayList<>();
        for (int at = 0; at < inputs.length; at += 2) fields.add(quote((String) inputs[at]) + ":" + show(inputs[at + 1]));
        return "{" + String.join(",", fields) + "}";
    }

    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (char c : text.substring(0, Math.min(text.length(), SHOWN_TEXT)).toCharArray()) {
            quoted.append(c < ' ' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : String.valueOf(c));
        }
        return quoted + (text.length() > SHOWN_TEXT ? " " + text.hashCode() : "") + "\"";
    }

    private static String show(Object value) {
        try {
            return show(value, 0, new int[] {SHOWN_VALUES});
        } catch (RuntimeException | ReflectiveOperationException | LinkageError error) {
            return UNKNOWN;
        }
    }

    private static String show(Object value, int depth, int[] budget) throws ReflectiveOperationException {
        if (budget[0]-- < 0 || depth > 8) return UNKNOWN;
        if (value == null || value instanceof Boolean) return String.valueOf(value);
        Class<?> type = value.getClass();
        boolean isStandard = type.getName().startsWith("java.");
        if (value instanceof Number && isStandard && value.toString().matches("-?\\d{1,18}(\\.\\d+)?")) return value.toString();
        if ((value instanceof CharSequence && isStandard) || value instanceof Character) return quote(value.toString());
        if (value instanceof Enum) return "{\"$code\":" + quote(((Enum<?>) value).name()) + "}";
        if (VALUE.matcher(type.getName()).matches() || (value instanceof Number && isStandard)) return "{\"$code\":" + quote(value.toString()) + "}";
        if (value instanceof Optional) return "[" + (((Optional<?>) value).isPresent() ? show(((Optional<?>) value).get(), depth, budget) : "") + "]";
        List<String> parts = new ArrayList<>();
        if (type.isArray() || (value instanceof Collection && isStandard)) {
            Object items = type.isArray() ? value : ((Collection<?>) value).toArray();
            for (int at = 0; at < Array.getLength(items) && at < SHOWN_VALUES; at++) parts.add(show(Array.get(items, at), depth + 1, budget));
            if (value instanceof Set) Collections.sort(parts);
            return parts.toString();
        }
        if (value instanceof Map && isStandard) {
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                String key = entry.getKey() instanceof String ? (String) entry.getKey() : show(entry.getKey(), 6, budget);
                if (parts.size() < SHOWN_VALUES) parts.add(quote(key) + ":" + show(entry.getValue(), depth + 1, budget));
            }
            return "{" + String.join(",", parts) + "}";
        }
        if (type.isSynthetic() || type.isAnonymousClass() || Proxy.isProxyClass(type) || type.getName().matches(".*\\$(\\$|Mockito).*")) {
            return "{\"$code\":\"object\"}";
        }
        parts.add("\"$type\":" + quote(type.getSimpleName()));
        if (value instanceof Throwable) parts.add("\"message\":" + show(((Throwable) value).getMessage(), depth, budget));
        for (; type.getClassLoader() != null && type.getName().startsWith(PROJECT); type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers()) || field.isSynthetic()) continue;
                field.setAccessible(true);
                parts.add(quote((isHidden(field) ? "_" : "") + field.getName()) + ":" + show(field.get(value), depth + 2, budget));
            }
        }
        return "{" + String.join(",", parts) + "}";
    }

    /** Whether no other class can read it, by itself or through an accessor. */
    private static boolean isHidden(Field field) {
        for (java.lang.reflect.Method method : field.getDeclaringClass().getMethods()) {
            if (method.getParameterCount() == 0 && method.getName().replaceFirst("^(get|is)(?=[A-Z])", "").equalsIgnoreCase(field.getName())) return false;
        }
        return !Modifier.isPublic(field.getModifiers());
    }
}
