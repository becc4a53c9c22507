// usage: java Hot.java MILLISECONDS. Two methods that are compiled at run time.
public class Hot {
    static long first(long value) {
        for (int i = 0; i < 30000; i++)
            value = value * 31 + i;
        return value;
    }

    static long second(long value) {
        for (int i = 0; i < 10000; i++)
            value = value * 33 + i;
        return value;
    }

    public static void main(String[] arguments) {
        long value = 0, end = System.currentTimeMillis() + Long.parseLong(arguments[0]);

        while (System.currentTimeMillis() < end)
            value = second(first(value));
        System.exit(value == 1 ? 1 : 0);
    }
}
