/** For docs/jvm.md: two ways to add up one table, of which the first misses the caches. */
public class Sums {
    static final int SIDE = 4096;
    static final int[][] TABLE = new int[SIDE][SIDE];

    static long byColumn() {
        long sum = 0;
        for (int column = 0; column < SIDE; column++) {
            for (int row = 0; row < SIDE; row++) {
                sum += TABLE[row][column];
            }
        }
        return sum;
    }

    static long byRow() {
        long sum = 0;
        for (int[] row : TABLE) {
            for (int value : row) {
                sum += value;
            }
        }
        return sum;
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int round = 0; round < 30; round++) {
            sum += byColumn() + byRow();
        }
        System.exit(sum == 0 ? 0 : 1);
    }
}
