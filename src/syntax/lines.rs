//! Line numbers, and which lines hold code.

use std::ops::Range;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Lines {
    /// The offset of each line, and then one past the text's end.
    starts: Vec<u32>,
    /// For each entry of `starts`, how many lines before it hold code.
    code_before: Vec<u32>,
}

impl Lines {
    /// `ignored` are the comments and docstrings, in order of their starts.
    pub fn new(text: &str, ignored: &[Range<usize>]) -> Self {
        let bytes = text.as_bytes();
        let capacity = bytes.len() / 30 + 2;
        let (mut starts, mut code_before) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        let (mut start, mut code, mut next) = (0, 0, 0);
        for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
            starts.push(start as u32);
            code_before.push(code);
            let mut at = start;
            while at < end {
                while ignored.get(next).is_some_and(|range| range.end <= at) {
                    next += 1;
                }
                if let Some(range) = ignored.get(next).filter(|range| range.start <= at) {
                    at = range.end;
                    continue;
                }
                let blank = bytes[at..end].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | 0x0B | 0x0C)).count();
                if blank == 0 {
                    code += 1;
                    break;
                }
                at += blank;
            }
            start = end + 1;
        }
        starts.push(start as u32);
        code_before.push(code);
        Lines { starts, code_before }
    }

    /// The 1-based line of a byte.
    pub fn line(&self, offset: usize) -> u32 {
        self.starts.partition_point(|&start| start as usize <= offset).min(self.starts.len() - 1) as u32
    }

    /// The bytes of a line, without its end.
    pub fn span(&self, line: u32) -> Range<usize> {
        self.starts[line as usize - 1] as usize..self.starts[line as usize] as usize - 1
    }

    pub fn sloc(&self) -> u32 {
        self.code_before[self.code_before.len() - 1]
    }

    /// The lines with code from `first` to `last`, both included.
    pub fn sloc_between(&self, first: u32, last: u32) -> u32 {
        self.code_before[last as usize] - self.code_before[first as usize - 1]
    }
}
