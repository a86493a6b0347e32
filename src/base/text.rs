//! Bytes to text and back, for files as people really save them.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

const GUESSED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    charset: Charset,
    bom: bool,
    /// False where the bytes are not what a reader that expects UTF-8, or trusts the coding line, can decode.
    pub self_evident: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Charset {
    Standard(&'static encoding_rs::Encoding),
    /// Python's, which lacks what the web's Windows-1252 has besides, such as `€`.
    Latin1,
}

pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    pub encoding: Encoding,
}

/// Decodes `bytes`, or returns `None` for binary data. `coding_line` honours Python's PEP 263 declaration.
pub fn decode(bytes: &[u8], coding_line: bool) -> Option<Decoded<'_>> {
    let named = if coding_line { declared(bytes) } else { None };
    let bom = encoding_rs::Encoding::for_bom(bytes).is_some();
    let (text, used, _) = match named {
        Some(Charset::Latin1) if !bom => (encoding_rs::mem::decode_latin1(bytes), WINDOWS_1252, false),
        _ => named.map_or_else(|| guess(bytes), Charset::decoder).decode(bytes),
    };
    let charset = named.filter(|_| !bom).unwrap_or(Charset::Standard(used));
    let encoding = Encoding { charset, bom, self_evident: used == UTF_8 || Some(charset) == named };
    // A NUL in a string literal does not make a source file binary; many of them do.
    let nuls = memchr::memchr_iter(0, text.as_bytes()).count();
    let is_binary = nuls * 20 > text.len() || (nuls > 0 && !encoding.self_evident && !bom);
    (!is_binary).then_some(Decoded { text, encoding })
}

fn guess(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    // The detector would say the same, a hundred times more slowly.
    if str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..bytes.len().min(GUESSED_BYTES)], false);
    // A Western domain settles for Latin-1 where a few accents fit several encodings.
    detector.guess(Some(b"fr"), Utf8Detection::Deny)
}

impl Charset {
    fn decoder(self) -> &'static encoding_rs::Encoding {
        match self {
            Charset::Standard(standard) => standard,
            Charset::Latin1 => WINDOWS_1252,
        }
    }
}

/// Decodes a settings file or a proposal, with LF line ends.
pub fn decode_plain(bytes: &[u8]) -> Option<String> {
    decode(bytes, false).map(|decoded| with_lf(&decoded.text).into_owned())
}

/// The charset that a coding comment in the first two lines names.
fn declared(bytes: &[u8]) -> Option<Charset> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(400)]);
    let head = with_lf(&head);
    let mut comments = head.lines().take(2).map(str::trim).take_while(|line| line.is_empty() || line.starts_with('#'));
    let label = comments.find_map(|line| {
        line.match_indices("coding").find_map(|(at, word)| line[at + word.len()..].strip_prefix([':', '=']))
    })?;
    let label: String =
        label.trim_start().chars().take_while(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c)).collect();
    let label = label.to_ascii_lowercase().replace('_', "-");
    let label = match label.replace('-', "").as_str() {
        "latin1" | "latin" | "l1" | "iso88591" | "iso8859" | "isolatin1" => return Some(Charset::Latin1),
        "ascii" | "usascii" => return None,
        "cp932" | "shiftjis" => "shift_jis",
        "cp936" => "gbk",
        "cp949" | "euckr" => "euc-kr",
        "cp950" => "big5",
        "eucjp" => "euc-jp",
        "macroman" => "macintosh",
        "latin9" => "iso-8859-15",
        _ => &label,
    };
    let legacy = encoding_rs::Encoding::for_label(label.as_bytes())?;
    (legacy.is_ascii_compatible() && legacy != UTF_8).then_some(Charset::Standard(legacy))
}

impl Encoding {
    /// The encoding of a new file: UTF-8, unless its own coding line says otherwise.
    pub fn for_new(text: &str, coding_line: bool) -> Self {
        let charset = declared(text.as_bytes()).filter(|_| coding_line).unwrap_or(Charset::Standard(UTF_8));
        Encoding { charset, bom: false, self_evident: true }
    }

    pub fn name(self) -> &'static str {
        match self.charset {
            Charset::Standard(standard) if standard == UTF_16LE || standard == UTF_16BE => "UTF-16",
            Charset::Standard(standard) => standard.name(),
            Charset::Latin1 => "Latin-1",
        }
    }

    /// Whether `bytes` may well be in another encoding, such as KOI8-R or damaged UTF-8. Latin text has no long runs of
    /// high bytes, and none that read as UTF-8.
    pub fn is_doubtful(self, bytes: &[u8]) -> bool {
        let is_odd = |run: &[u8]| run.len() >= 4 || (!run.is_empty() && str::from_utf8(run).is_ok());
        !self.self_evident && !self.bom && bytes.split(u8::is_ascii).any(is_odd)
    }

    /// The bytes of `text`, or the first character that this encoding lacks.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        let text = if self.bom { Cow::from(format!("\u{FEFF}{text}")) } else { Cow::from(text) };
        let charset = self.charset.decoder();
        if charset == UTF_8 {
            return Ok(text.into_owned().into_bytes());
        }
        // The library reads UTF-16, and does not write it.
        if charset == UTF_16LE || charset == UTF_16BE {
            let order = if charset == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
            return Ok(text.encode_utf16().flat_map(order).collect());
        }
        let lacks = |c: &char| match self.charset {
            Charset::Standard(standard) => standard.encode(c.encode_utf8(&mut [0; 4])).2,
            Charset::Latin1 => u8::try_from(*c).is_err(),
        };
        match text.chars().filter(|c| !c.is_ascii()).find(lacks) {
            Some(missing) => Err(missing),
            None if self.charset == Charset::Latin1 => Ok(encoding_rs::mem::encode_latin1_lossy(&text).into_owned()),
            None => Ok(charset.encode(&text).0.into_owned()),
        }
    }
}

/// `text` with CRLF and lone CR turned into LF.
pub fn with_lf(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text.into();
    }
    let mut pieces = text.split('\r');
    let mut result = String::with_capacity(text.len());
    result.extend(pieces.next());
    for piece in pieces {
        if !piece.starts_with('\n') {
            result.push('\n');
        }
        result.push_str(piece);
    }
    result.into()
}

/// The 1-based line of byte `offset` in LF text.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

/// A name as text. Bytes that are not UTF-8 become `\xNN`, so distinct names stay distinct.
pub fn from_os(name: &std::ffi::OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}

/// Lower-case hexadecimal SHA-256.
pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A small text file that a user or an agent wrote, however it was saved, with LF line ends.
pub fn read_file(path: &std::path::Path) -> std::io::Result<String> {
    use std::io::{Error, Read};
    const BYTES: u64 = 4 << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(BYTES + 1).read_to_end(&mut bytes)?;
    let text = decode_plain(&bytes).filter(|_| bytes.len() as u64 <= BYTES);
    Ok(with_lf(&text.ok_or_else(|| Error::other("it is not text of at most 4 MiB"))?).into_owned())
}
