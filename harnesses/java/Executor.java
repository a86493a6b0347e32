package __bridge;

import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;

/** Runs bridge's programs on one version of a Java project. harnesses/README.md gives the protocol. */
public final class Executor {
    static final PrintWriter WRITER = new PrintWriter(System.out);
    /** Where the runtime throws one of these, the input was not one that the code is meant for. */
    private static final List<Class<?>> CRASHES = Arrays.asList(NullPointerException.class, ClassCastException.class,
        IndexOutOfBoundsException.class, NegativeArraySizeException.class, ArrayStoreException.class, VirtualMachineError.class,
        LinkageError.class, ArithmeticException.class, Values.Misfit.class);

    private final Values values = new Values();
    private final List<Object[]> arguments = new ArrayList<>();

    private Executor() {}

    private static Class<?> entry(String name) throws ClassNotFoundException {
        Class<?> kind = Class.forName(name, false, Executor.class.getClassLoader());
        Types.describe("entry " + name, kind, true);
        return kind;
    }

    private static String show(Object value) {
        try {
            return Values.show(value, 5);
        } catch (ReflectiveOperationException | RuntimeException | StackOverflowError error) {
            return "a value that cannot be shown: " + error.getClass().getSimpleName();
        }
    }

    private static String[] failure(Throwable error) {
        StackTraceElement[] stack = error.getStackTrace();
        String name = error.getClass().getSimpleName();
        String thrower = stack.length == 0 ? "" : stack[0].getClassName();
        boolean isLibrary = thrower.startsWith("java.") || thrower.startsWith("jdk.");
        boolean isChecked = thrower.equals("java.util.Objects") && error.getMessage() != null;
        // The runtime's own messages name variables, which a change may rename.
        boolean isImplicit = error instanceof Error || error instanceof ClassCastException || error instanceof Values.Misfit
            || error instanceof ArrayIndexOutOfBoundsException || String.valueOf(error.getMessage()).matches("(?s)Cannot \\w+ .*\".*|/ by zero");
        if ((isImplicit || isLibrary) && !isChecked) {
            return new String[] {CRASHES.stream().anyMatch(it -> it.isInstance(error)) ? "crash" : "error", name, ""};
        }
        return new String[] {"error", error.getMessage() == null ? name : name + ": " + error.getMessage(), ""};
    }

    /** The arguments for one overload. */
    private Object[] fit(Executable callable, List<Wire> listed) {
        Type[] types = callable.getGenericParameterTypes();
        Object[] made = new Object[types.length];
        int last = types.length - 1;
        boolean hasArray = listed.size() == types.length && last >= 0 && listed.get(last).at(1).text(0).matches("list|null");
        int fixed = callable.isVarArgs() && !hasArray ? last : types.length;
        if (listed.size() < fixed || (fixed == types.length && listed.size() > fixed)) {
            throw new Values.Misfit();
        }
        for (int index = 0; index < fixed; index++) {
            made[index] = values.make(listed.get(index).at(1), types[index]);
        }
        if (fixed < types.length) {
            Wire rest = new Wire("[\"list\",[]]", 0);
            listed.subList(fixed, listed.size()).forEach(argument -> rest.at(1).items.add(argument.at(1)));
            made[last] = values.make(rest, callable.getParameterTypes()[last]);
        }
        return made;
    }

    /** How far an overload is from the one that the compiler would choose. */
    private static int distance(Executable callable, Object[] made, List<Wire> listed) {
        int distance = callable.isVarArgs() ? 3 : 0;
        for (int index = 0; index < Math.min(made.length, listed.size()); index++) {
            String tag = listed.get(index).at(1).text(0);
            boolean isNatural = tag.equals("text") ? made[index] instanceof String : !tag.equals("int") || made[index] instanceof Integer;
            distance += (isNatural ? 0 : 2) + (callable.getParameterTypes()[index] == Object.class ? 1 : 0);
        }
        return distance;
    }

    private Callable<Object> call(Class<?> kind, Object on, String name, List<Wire> listed) {
        Executable best = null;
        Object[] chosen = null;
        for (Executable callable : Types.isOwn(kind) ? Types.callables(kind) : new ArrayList<Executable>()) {
            try {
                Object[] made = name.equals(callable instanceof Method ? callable.getName() : "") ? fit(callable, listed) : null;
                if (made != null && (best == null || distance(callable, made, listed) < distance(best, chosen, listed))) {
                    best = callable;
                    chosen = made;
                }
            } catch (RuntimeException misfit) {
                continue;
            }
        }
        if (best == null) {
            throw new Values.Misfit();
        }
        Executable callable = best;
        Object[] made = chosen;
        arguments.set(arguments.size() - 1, made);
        return () -> callable instanceof Method ? ((Method) callable).invoke(on, made) : ((Constructor<?>) callable).newInstance(made);
    }

    /** Does all that is no code of the project's, and returns the rest. */
    private Callable<Object> prepare(String action, Wire receiver, String name, List<Wire> listed) throws ReflectiveOperationException {
        if (action.equals("spoil")) {
            int place = Integer.parseInt(receiver.text(1));
            Arrays.stream(name.equals("result") ? new Object[] {values.results.get(place)} : arguments.get(place)).forEach(Values::spoil);
            return () -> null;
        }
        boolean isEntry = receiver.text(0).equals("entry");
        Object on = isEntry ? null : values.make(receiver, Object.class);
        if (action.equals("case")) {
            Method run = Class.forName(receiver.text(1)).getMethod("run");
            return () -> run.invoke(null);
        }
        Class<?> kind = isEntry ? entry(receiver.text(1)) : on.getClass();
        if (action.equals("make")) {
            return () -> null;
        } else if (action.equals("call") || action.equals("new")) {
            return call(kind, on, name, listed);
        }
        Field field = kind.getField(name);
        if (action.equals("set")) {
            field.set(on, values.make(listed.get(0).at(1), field.getGenericType()));
        }
        return () -> field.get(on);
    }

    private String[] step(Wire step) {
        values.results.add(Values.NOTHING);
        arguments.add(new Object[0]);
        Callable<Object> take;
        try {
            take = prepare(step.text(0), step.at(1), step.text(2), step.at(3).items);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError error) {
            return new String[] {step.text(0).equals("spoil") ? "value" : "missing", step.text(0).equals("spoil") ? "null" : error.toString(), ""};
        }
        try {
            Object result = Values.settled(take.call());
            values.results.set(values.results.size() - 1, result);
            boolean isOwn = result != null && Types.isOwn(result.getClass()) && !result.getClass().isSynthetic();
            if (isOwn) {
                Types.describe(Types.name(result.getClass()), result.getClass(), false);
            }
            return new String[] {"value", show(result), isOwn ? Types.name(result.getClass()) : ""};
        } catch (Exception | LinkageError | StackOverflowError error) {
            return failure(error instanceof InvocationTargetException ? error.getCause() : error);
        }
    }

    private Object[] run(List<Wire> program) {
        List<Object> outcomes = new ArrayList<>();
        List<String> afterwards = new ArrayList<>();
        for (Wire step : program) {
            String[] outcome = step(step);
            outcomes.add(new Object[] {outcome[0], outcome[1], outcome[2], Hits.take()});
        }
        for (int place = 0; place < program.size(); place++) {
            Object result = values.results.get(place);
            afterwards.add((result == Values.NOTHING || result == null ? "" : show(result) + "; ") + show(arguments.get(place)));
        }
        Hits.take();
        return new Object[] {outcomes, afterwards, Types.NEW};
    }

    public static void main(String[] unused) throws IOException {
        try (BufferedReader requests = new BufferedReader(new InputStreamReader(new FileInputStream("/dev/fd/3"), StandardCharsets.UTF_8));
            OutputStream replies = new FileOutputStream("/dev/fd/4")) {
            for (String line = requests.readLine(); line != null; line = requests.readLine()) {
                String reply = Wire.json(new Executor().run(new Wire(line, 0).items));
                Types.NEW.clear();
                WRITER.flush();
                replies.write((reply + "\n").getBytes(StandardCharsets.UTF_8));
            }
        }
    }
}
