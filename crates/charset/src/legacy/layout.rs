//! Which bytes form one character.

/// The byte sequences that the servers take for one character, whether or not they assign one to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    SingleByte,
    Big5,
    ShiftJis,
    EucJp,
    EucKr,
    Gb2312,
    Gbk,
    Gb18030,
}

/// In EUC-JP, the first byte of every three-byte character.
const THIRD_SET: u8 = 0x8F;

impl Layout {
    pub(crate) const fn max_char_bytes(self) -> u8 {
        match self {
            Self::SingleByte => 1,
            Self::Big5 | Self::ShiftJis | Self::EucKr | Self::Gb2312 | Self::Gbk => 2,
            Self::EucJp => 3,
            Self::Gb18030 => 4,
        }
    }

    /// The length of the character at the start of `bytes`. A byte that starts none stands alone.
    pub(super) fn char_length(self, bytes: &[u8]) -> usize {
        match (self, bytes) {
            (Self::Big5, [0xA1..=0xF9, 0x40..=0x7E | 0xA1..=0xFE, ..])
            | (Self::ShiftJis, [0x81..=0x9F | 0xE0..=0xFC, 0x40..=0x7E | 0x80..=0xFC, ..])
            | (Self::EucJp, [0xA1..=0xFE, 0xA1..=0xFE, ..] | [0x8E, 0xA1..=0xDF, ..])
            | (Self::EucKr, [0x81..=0xFE, 0x41..=0x5A | 0x61..=0x7A | 0x81..=0xFE, ..])
            | (Self::Gb2312, [0xA1..=0xF7, 0xA1..=0xFE, ..])
            | (Self::Gbk | Self::Gb18030, [0x81..=0xFE, 0x40..=0x7E | 0x80..=0xFE, ..]) => 2,
            (Self::EucJp, [THIRD_SET, 0xA1..=0xFE, 0xA1..=0xFE, ..]) => 3,
            (Self::Gb18030, [0x81..=0xFE, b'0'..=b'9', 0x81..=0xFE, b'0'..=b'9', ..]) => 4,
            _ => 1,
        }
    }

    /// Every sequence that has a [`slot`], in ascending order of length and value.
    pub(super) fn sequences(self) -> impl Iterator<Item = Sequence> {
        let three_bytes = u32::from(THIRD_SET) << 16;
        let candidates = (0..=0xFFFF).chain(three_bytes..=three_bytes + 0xFFFF).map(Sequence::new);
        candidates.filter(move |sequence| self.char_length(sequence.bytes()) == sequence.bytes().len())
    }
}

/// The bytes of one character.
#[derive(Clone, Copy)]
pub(super) struct Sequence([u8; 4]);

impl Sequence {
    fn new(number: u32) -> Self {
        Self(number.to_be_bytes())
    }

    /// The bytes read as a big-endian number.
    pub(super) fn number(self) -> u32 {
        u32::from_be_bytes(self.0)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        let padding = self.0[..3].iter().take_while(|&&byte| byte == 0).count();
        &self.0[padding..]
    }
}

/// The number of slots.
pub(super) const SLOTS: usize = 1 << 16;

/// The place of a well-formed sequence in a table. The 1.6 million sequences of four bytes have none.
pub(super) fn slot(sequence: &[u8]) -> Option<usize> {
    let [high, low] = match *sequence {
        [byte] => [0, byte],
        [lead, trail] => [lead, trail],
        // Every lead byte has its top bit set, so these slots are free.
        [THIRD_SET, row, cell] => [row & 0x7F, cell],
        _ => return None,
    };
    Some(u16::from_be_bytes([high, low]).into())
}
