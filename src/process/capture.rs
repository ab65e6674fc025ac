//! A bounded buffer for output of any size.

const HEAD: usize = 64 * 1024;
const TAIL: usize = 448 * 1024;

/// The start and the end of a stream.
#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    left_out: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let room = HEAD - self.head.len();
        let (head, tail) = bytes.split_at(bytes.len().min(room));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        // The tail may grow to twice its size, so that it need not be shifted on every push.
        if self.tail.len() > 2 * TAIL {
            self.trim_tail();
        }
    }

    fn trim_tail(&mut self) {
        let excess = self.tail.len().saturating_sub(TAIL);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    pub fn into_text(mut self) -> String {
        self.trim_tail();
        let mut bytes = self.head;
        if self.left_out > 0 {
            bytes.extend(format!("\n[… {} bytes left out …]\n", self.left_out).as_bytes());
        }
        bytes.extend(self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let mut capture = Capture::default();
        capture.push(b"first");
        for _ in 0..100 {
            capture.push(&[b'x'; 50_000]);
        }
        capture.push(b"last");
        let text = capture.into_text();
        assert!(text.starts_with("first") && text.ends_with("last"));
        assert!(text.len() < HEAD + TAIL + 50);
    }
}
