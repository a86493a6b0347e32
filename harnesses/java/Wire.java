package __bridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** JSON of nothing but arrays, strings and, on the way out, numbers. */
final class Wire {
    final String text;
    final List<Wire> items = new ArrayList<>();
    private final int end;

    Wire(String json, int start) {
        int at = start + 1;
        StringBuilder read = new StringBuilder();
        if (json.charAt(start) == '[') {
            while (json.charAt(at) != ']') {
                Wire item = new Wire(json, json.charAt(at) == ',' ? at + 1 : at);
                items.add(item);
                at = item.end;
            }
        }
        while (json.charAt(start) == '"' && json.charAt(at) != '"') {
            char next = json.charAt(at++);
            if (next != '\\') {
                read.append(next);
            } else if (json.charAt(at++) == 'u') {
                read.append((char) Integer.parseInt(json.substring(at, at += 4), 16));
            } else {
                read.append("\n\t\r\b\f\"\\".charAt("ntrbf\"\\".indexOf(json.charAt(at - 1))));
            }
        }
        text = read.toString();
        end = at + 1;
    }

    Wire at(int index) {
        return items.get(index);
    }

    String text(int index) {
        return items.get(index).text;
    }

    static String json(Object value) {
        StringBuilder json = new StringBuilder();
        write(value, json);
        return json.toString();
    }

    private static void write(Object value, StringBuilder json) {
        if (value instanceof Object[]) {
            write(Arrays.asList((Object[]) value), json);
        } else if (value instanceof List) {
            String separator = "";
            json.append('[');
            for (Object item : (List<?>) value) {
                write(item, json.append(separator));
                separator = ",";
            }
            json.append(']');
        } else if (value instanceof String) {
            json.append('"');
            for (char next : ((String) value).toCharArray()) {
                if (next < ' ') {
                    json.append(String.format("\\u%04x", (int) next));
                } else {
                    json.append(next == '"' || next == '\\' ? "\\" : "").append(next);
                }
            }
            json.append('"');
        } else {
            json.append(value);
        }
    }
}
