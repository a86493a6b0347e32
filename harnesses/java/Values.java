package __bridge;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringReader;
import java.io.StringWriter;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Date;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.BaseStream;

/** Makes the arguments of one program, and shows values. */
final class Values {
    static final Object NOTHING = new Object();
    private static final int ITEMS = 200;

    final List<Object> results = new ArrayList<>();

    /** A value does not fit a type, or comes from a step that has failed. */
    static final class Misfit extends RuntimeException {
        private static final long serialVersionUID = 1;

        Misfit() {
            super(null, null, false, false);
        }
    }

    /** The first of these that is of the type. */
    @SafeVarargs
    private static Object fitting(Class<?> kind, Supplier<Object>... makers) {
        Class<?> boxed = kind.isPrimitive() ? Array.get(Array.newInstance(kind, 1), 0).getClass() : kind;
        for (Supplier<Object> maker : makers) {
            Object value = maker.get();
            if (boxed.isInstance(value)) {
                return value;
            }
        }
        throw new Misfit();
    }

    Object make(Wire wire, Type type) {
        Class<?> kind = Types.erased(type);
        switch (wire.text(0)) {
            case "null":
                return kind.isPrimitive() ? fitting(kind) : null;
            case "absent":
                return kind.isPrimitive() || kind == String.class ? fitting(kind) : text("", kind);
            case "bool":
                return fitting(kind, () -> wire.text(1).equals("true"));
            case "int":
                BigDecimal whole = new BigDecimal(wire.text(1));
                return fitting(kind, () -> whole.toBigInteger().bitLength() < 32 ? whole.intValue() : null, whole::longValue,
                    whole::doubleValue, whole::floatValue, whole::shortValue, whole::byteValue, whole::toBigInteger, () -> whole,
                    () -> new Date(whole.longValue()));
            case "float":
                BigDecimal number = new BigDecimal(wire.text(1));
                return fitting(kind, number::doubleValue, number::floatValue, () -> number);
            case "text":
                return text(wire.text(1), kind);
            case "list":
                return list(wire.at(1).items, type);
            case "map":
                Map<Object, Object> map = new LinkedHashMap<>();
                for (Wire pair : wire.at(1).items) {
                    map.put(make(pair.at(0), Types.argument(type, 0)), make(pair.at(1), Types.argument(type, 1)));
                }
                Properties properties = new Properties();
                if (kind == Properties.class) {
                    properties.putAll(map);
                }
                return fitting(kind, () -> map, () -> properties, () -> new TreeMap<>(map));
            case "as":
                return wire.text(1).equals("callback") ? callback(wire.at(2), kind)
                    : wire.text(1).equals("char") ? fitting(kind, () -> wire.at(2).text(1).charAt(0)) : make(wire.at(2), type);
            case "result":
                Object result = results.get(Integer.parseInt(wire.text(1)));
                return result == null && !kind.isPrimitive() ? null : fitting(kind, () -> result == NOTHING ? null : result);
            default:
                throw new Misfit();
        }
    }

    private static Object text(String text, Class<?> kind) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        return fitting(kind, () -> text, () -> text.length() == 1 ? text.charAt(0) : null, text::toCharArray, () -> bytes,
            () -> new StringBuilder(text), () -> new StringBuffer(text), () -> new StringReader(text),
            () -> new ByteArrayInputStream(bytes), StringWriter::new, ByteArrayOutputStream::new,
            // What these get is compared as output.
            () -> kind == PrintWriter.class ? Executor.WRITER : null, () -> kind == PrintStream.class ? System.out : null,
            () -> new File(text), () -> new File(text).toPath());
    }

    private Object list(List<Wire> wires, Type type) {
        Class<?> kind = Types.erased(type);
        List<Object> items = new ArrayList<>();
        wires.forEach(wire -> items.add(make(wire, kind.isArray() ? kind.getComponentType() : Types.argument(type, 0))));
        if (!kind.isArray()) {
            return fitting(kind, () -> items, () -> new LinkedHashSet<>(items), () -> new LinkedList<>(items), items::iterator,
                () -> new TreeSet<>(items));
        }
        Object array = Array.newInstance(kind.getComponentType(), items.size());
        for (int index = 0; index < items.size(); index++) {
            Array.set(array, index, items.get(index));
        }
        return array;
    }

    /** It prints its arguments. Without a result of its own, it hands the first back. */
    private Object callback(Wire result, Class<?> kind) {
        if (Types.lambdaMethod(kind) == null) {
            throw new Misfit();
        }
        return Proxy.newProxyInstance(Values.class.getClassLoader(), new Class<?>[] {kind}, (proxy, method, arguments) -> {
            if (method.getDeclaringClass() == Object.class) {
                return method.getName().equals("equals") ? proxy == arguments[0] : method.invoke("a function");
            }
            System.out.println("called with " + show(arguments, 3));
            Class<?> returned = method.getReturnType();
            if (returned.isPrimitive() && result.text(0).equals("absent")) {
                return returned == void.class ? null : Array.get(Array.newInstance(returned, 1), 0);
            }
            return !result.text(0).equals("absent") ? make(result, returned) : arguments == null ? "" : arguments[0];
        });
    }

    /** Runs what is lazy. */
    static Object settled(Object value) {
        if (value instanceof BaseStream) {
            return settled(((BaseStream<?, ?>) value).iterator());
        } else if (!(value instanceof Iterator) || Types.isOwn(value.getClass()) && Modifier.isPublic(value.getClass().getModifiers())) {
            return value;
        }
        List<Object> items = new ArrayList<>();
        for (Iterator<?> iterator = (Iterator<?>) value; items.size() < ITEMS && iterator.hasNext(); ) {
            items.add(iterator.next());
        }
        return items;
    }

    /** What a caller can see of a value. */
    static String show(Object value, int depth) throws ReflectiveOperationException {
        if (value == null || value instanceof Number || value instanceof Boolean || value instanceof Enum) {
            return String.valueOf(value);
        } else if (value instanceof CharSequence || value instanceof Character) {
            return Wire.json(value.toString());
        } else if (depth == 0) {
            return "...";
        } else if (value instanceof Optional) {
            return "Optional " + show(((Optional<?>) value).orElse(null), depth - 1);
        } else if (value instanceof Map.Entry) {
            return show(((Map.Entry<?, ?>) value).getKey(), depth - 1) + "=" + show(((Map.Entry<?, ?>) value).getValue(), depth - 1);
        } else if (value instanceof Map || value instanceof Collection) {
            return show((value instanceof Map ? ((Map<?, ?>) value).entrySet() : (Collection<?>) value).toArray(), depth);
        }
        List<String> parts = new ArrayList<>();
        Class<?> kind = value.getClass();
        for (int index = 0; kind.isArray() && index < Math.min(Array.getLength(value), ITEMS); index++) {
            parts.add(show(Array.get(value, index), depth - 1));
        }
        for (Field field : Types.isOwn(kind) ? kind.getFields() : new Field[0]) {
            if (!Modifier.isStatic(field.getModifiers())) {
                field.setAccessible(true);
                parts.add(field.getName() + "=" + show(field.get(value), depth - 1));
            }
        }
        if (kind.isArray()) {
            return parts.toString();
        }
        boolean hasText = kind.getMethod("toString").getDeclaringClass() != Object.class;
        // Which private class stands behind an interface is the project's own business.
        String name = Modifier.isPublic(kind.getModifiers()) && Types.isOwn(kind) ? kind.getSimpleName() : "an object";
        return (hasText ? String.valueOf(value) : name) + (parts.isEmpty() ? "" : parts);
    }

    /** Takes something out of a collection, or overwrites an element of an array with another. */
    static void spoil(Object value) {
        if (value instanceof Date) {
            ((Date) value).setTime(((Date) value).getTime() + 1);
        } else if (value != null && value.getClass().isArray() && Array.getLength(value) > 1) {
            Array.set(value, 0, Array.get(value, Array.getLength(value) - 1));
        } else if (value instanceof Map || value instanceof Collection) {
            Iterator<?> items = (value instanceof Map ? ((Map<?, ?>) value).keySet() : (Collection<?>) value).iterator();
            if (items.hasNext()) {
                items.next();
                items.remove();
            }
        }
    }
}
