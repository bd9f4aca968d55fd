//! Seeded choices for the generators.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub struct Random(TestRng);

impl Random {
    /// Tests with different names get different choices from one seed.
    pub fn new(test: &str, seed: u64) -> Self {
        let digest = blake3::hash(format!("{test} {seed}").as_bytes());
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, digest.as_bytes()))
    }

    /// A number from `least` to `most`, both included.
    pub fn between(&mut self, least: usize, most: usize) -> usize {
        self.0.random_range(least..=most)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.between(1, 100) <= chance
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() - 1)]
    }

    /// From `least` to `most` picks, which may repeat.
    pub fn several<T: Copy>(&mut self, least: usize, most: usize, choices: &[T]) -> Vec<T> {
        let count = self.between(least, most);
        (0..count).map(|_| self.pick(choices)).collect()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.between(0, last));
        }
    }
}
