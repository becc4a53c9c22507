// Work in a trait's method, through inlined iterators.
struct Basket<T>(Vec<T>);

trait Price {
    fn total(&self) -> u64;
}

impl Price for Basket<u64> {
    #[inline(never)]
    fn total(&self) -> u64 {
        self.0.iter().filter(|n| **n % 7 != 0).fold(1, |sum: u64, n| sum.wrapping_mul(31) % (n | 1))
    }
}

fn main() {
    let mut basket = Basket((0..10_000u64).collect());
    for i in 0..3000 {
        basket.0[i] = basket.total();
    }
    std::process::exit((basket.0[1] == u64::MAX) as i32);
}
