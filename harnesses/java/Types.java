package __bridge;

import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Describes the project's public classes to bridge. */
final class Types {
    static final List<Object> NEW = new ArrayList<>();
    private static final Set<String> DESCRIBED = new HashSet<>();
    private static final Map<Class<?>, List<Executable>> CALLABLES = new HashMap<>();
    private static final Map<String, String> NAMES = new HashMap<>();

    static {
        String pairs = "boolean=bool Boolean=bool byte=i8 Byte=i8 short=i16 Short=i16 int=i32 Integer=i32 long=i64 Long=i64 "
            + "float=float Float=float double=float Double=float BigDecimal=float BigInteger=i64 Number=i32 char=char "
            + "Character=char String=string CharSequence=string StringBuilder=string StringBuffer=string Appendable=string "
            + "Reader=string Writer=string PrintWriter=string InputStream=string OutputStream=string PrintStream=string "
            + "File=Path Path=Path Object=any Comparable=string Date=i32";
        for (String pair : pairs.split(" ")) {
            NAMES.put(pair.split("=")[0], pair.split("=")[1]);
        }
    }

    private Types() {}

    static boolean isOwn(Class<?> kind) {
        return kind.getProtectionDomain() == Types.class.getProtectionDomain() && !kind.isArray();
    }

    static String name(Class<?> kind) {
        return kind.getName().substring(kind.getName().lastIndexOf('.') + 1);
    }

    static Class<?> erased(Type type) {
        if (type instanceof ParameterizedType) {
            return erased(((ParameterizedType) type).getRawType());
        } else if (type instanceof WildcardType) {
            return erased(((WildcardType) type).getUpperBounds()[0]);
        } else if (type instanceof TypeVariable) {
            return erased(((TypeVariable<?>) type).getBounds()[0]);
        }
        return type instanceof Class ? (Class<?>) type : Object[].class;
    }

    static Type argument(Type type, int index) {
        Type[] arguments = type instanceof ParameterizedType ? ((ParameterizedType) type).getActualTypeArguments() : null;
        return arguments != null && index < arguments.length ? arguments[index] : Object.class;
    }

    /** The one method of an interface that a lambda can stand for, or null. */
    static Method lambdaMethod(Class<?> kind) {
        List<Method> open = new ArrayList<>(Arrays.asList(kind.getMethods()));
        open.removeIf(method -> !Modifier.isAbstract(method.getModifiers()) || method.getName().equals("equals"));
        return kind.isInterface() && open.size() == 1 ? open.get(0) : null;
    }

    /** A type as bridge reads it. */
    private static String text(Type type) {
        Class<?> kind = erased(type);
        if (isOwn(kind)) {
            return name(kind);
        } else if (type instanceof TypeVariable && kind == Object.class) {
            // One type throughout, as the compiler would demand.
            return "string";
        } else if (kind == byte[].class || kind == char[].class) {
            return "string";
        } else if (kind.isArray()) {
            return "list<" + text(kind.getComponentType()) + ">";
        } else if (Iterable.class.isAssignableFrom(kind) && !NAMES.containsKey(name(kind)) || name(kind).equals("Iterator")) {
            return "list<" + text(argument(type, 0)) + ">";
        } else if (Map.class.isAssignableFrom(kind)) {
            return kind == java.util.Properties.class
                ? "dict<string,string>"
                : "dict<" + text(argument(type, 0)) + "," + text(argument(type, 1)) + ">";
        }
        Method lambda = NAMES.containsKey(name(kind)) || kind == Comparator.class ? null : lambdaMethod(kind);
        return lambda != null ? "Callable<_," + text(lambda.getReturnType()) + ">" : NAMES.getOrDefault(name(kind), "_");
    }

    /** The public constructors and methods that are the project's, in a fixed order. */
    static List<Executable> callables(Class<?> kind) {
        return CALLABLES.computeIfAbsent(kind, unused -> {
            List<Executable> found = new ArrayList<>(Arrays.asList(kind.getMethods()));
            found.removeIf(it -> !isOwn(it.getDeclaringClass()) || it.getName().equals("hashCode") || ((Method) it).isBridge()
                && Arrays.stream(kind.getMethods()).anyMatch(other -> !other.isBridge() && other.getName().equals(it.getName())));
            if (!Modifier.isAbstract(kind.getModifiers())) {
                found.addAll(Arrays.asList(kind.getConstructors()));
            }
            found.forEach(it -> it.setAccessible(true));
            found.sort(Comparator.comparing(Executable::toString));
            return found;
        });
    }

    private static void addSupertypes(Class<?> kind, List<String> names) {
        if (kind != null) {
            names.add(name(kind));
            addSupertypes(kind.getSuperclass(), names);
            Arrays.stream(kind.getInterfaces()).forEach(it -> addSupertypes(it, names));
        }
    }

    /** For an entry, its static members and constructors. For an object, the rest. */
    static void describe(String name, Class<?> kind, boolean isEntry) {
        if (!DESCRIBED.add(name)) {
            return;
        }
        List<Object> members = new ArrayList<>();
        for (Executable callable : callables(kind)) {
            boolean isMethod = callable instanceof Method;
            List<Object> parameters = new ArrayList<>();
            for (Type type : callable.getGenericParameterTypes()) {
                String text = callable.getName().equals("equals") ? name(kind) : text(type);
                parameters.add(new Object[] {"", erased(type).isPrimitive() ? text : text + "|null", "required"});
            }
            if (isEntry == (!isMethod || Modifier.isStatic(callable.getModifiers())) && !callable.getName().equals("main")) {
                members.add(new Object[] {isMethod ? "call" : "new", isMethod ? callable.getName() : "", "", parameters});
            }
        }
        for (Field field : kind.getFields()) {
            if (isEntry == Modifier.isStatic(field.getModifiers()) && isOwn(field.getType())) {
                members.add(new Object[] {"get", field.getName(), "", new Object[0]});
            }
        }
        List<String> supertypes = new ArrayList<>();
        addSupertypes(isEntry ? null : kind, supertypes);
        NEW.add(new Object[] {name, supertypes, members});
    }
}
