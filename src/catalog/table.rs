//! Finds a table's row by one of the options in its first column.
//!
//! Every compile asks about options, and reading a table of them took longer than all the questions. So the index is
//! built when gpushim is compiled, which is why the loops here are `while` loops.

/// More than twice the options of any table, so that a search soon comes to an empty slot.
const SLOTS: usize = 1024;

/// Tab-separated text with a line of headings. A row starts with its options, which have spaces between them.
pub struct Table {
    text: &'static str,
    /// A hash table of the places in `text` where an option starts. 0 marks an empty slot.
    slots: [u16; SLOTS],
}

impl Table {
    pub const fn new(text: &'static str) -> Self {
        assert!(text.len() <= u16::MAX as usize);
        let bytes = text.as_bytes();
        let mut slots = [0; SLOTS];
        let mut start = 1;
        while start < bytes.len() {
            if bytes[start] == b'-' && matches!(bytes[start - 1], b'\n' | b' ') {
                let mut slot = first_slot(first_word(bytes.split_at(start).1));
                while slots[slot] != 0 {
                    slot = (slot + 1) % SLOTS;
                }
                slots[slot] = start as u16;
            }
            start += 1;
        }
        Self { text, slots }
    }

    pub fn row(&self, option: &str) -> Option<&'static str> {
        let bytes = self.text.as_bytes();
        let starts = (first_slot(option.as_bytes())..).map(|slot| usize::from(self.slots[slot % SLOTS]));
        let start = starts.take_while(|start| *start != 0).find(|at| first_word(&bytes[*at..]) == option.as_bytes())?;
        let line_start = bytes[..start].iter().rposition(|byte| *byte == b'\n')? + 1;
        self.text[line_start..].lines().next()
    }
}

const fn first_word(text: &[u8]) -> &[u8] {
    let mut length = 0;
    while length < text.len() && !text[length].is_ascii_whitespace() {
        length += 1;
    }
    text.split_at(length).0
}

const fn first_slot(word: &[u8]) -> usize {
    let mut hash: usize = 0;
    let mut at = 0;
    while at < word.len() {
        hash = hash.wrapping_mul(31).wrapping_add(word[at] as usize);
        at += 1;
    }
    hash % SLOTS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_found_by_each_of_its_options_and_by_nothing_else() {
        // `-Aa` and `-BB` have the same hash.
        let table = Table::new("options\tkind\n-Aa --long\t-\n-BB\tflag\n");
        assert_eq!(["-Aa", "--long"].map(|option| table.row(option)), [Some("-Aa --long\t-"); 2]);
        assert_eq!(table.row("-BB"), Some("-BB\tflag"));
        for word in ["", "-", "--lon", "-long", "-Aa --long", "-BB\t", "flag", "options"] {
            assert_eq!(table.row(word), None, "{word:?}");
        }
    }
}
