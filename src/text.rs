//! Bytes to text and back, for files as people really save them.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";
/// In otherwise valid UTF-8, a stray byte stands as this private-use character plus its value.
const STRAY_BASE: u32 = 0x10_FF00;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Charset {
    Utf8,
    DamagedUtf8,
    Utf16 { big_endian: bool },
    Latin1,
    Legacy(&'static encoding_rs::Encoding),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    charset: Charset,
    bom: bool,
    /// False where the bytes are not what a reader that expects UTF-8, or trusts the coding line, can decode.
    pub self_evident: bool,
}

pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    pub encoding: Encoding,
}

/// Decodes `bytes`, or returns `None` for binary data. `coding_line` honours Python's PEP 263 declaration.
pub fn decode(bytes: &[u8], coding_line: bool) -> Option<Decoded<'_>> {
    let done =
        |text, charset, bom, self_evident| Some(Decoded { text, encoding: Encoding { charset, bom, self_evident } });
    if let Some((big_endian, bom)) = sniff_utf16(bytes) {
        let text = decode_utf16(&bytes[if bom { 2 } else { 0 }..], big_endian)?;
        return done(text.into(), Charset::Utf16 { big_endian }, bom, false);
    }
    let bom = bytes.starts_with(UTF8_BOM);
    let body = &bytes[if bom { 3 } else { 0 }..];
    let utf8 = str::from_utf8(body);
    if is_binary(body, utf8.is_ok()) {
        return None;
    }
    match declared(body).filter(|_| coding_line && !bom) {
        Some(Charset::Latin1) => return done(encoding_rs::mem::decode_latin1(body), Charset::Latin1, false, true),
        Some(Charset::Legacy(legacy)) => {
            if let Some(text) = legacy.decode_without_bom_handling_and_without_replacement(body) {
                return done(text, Charset::Legacy(legacy), false, true);
            }
        }
        _ => {}
    }
    if let Ok(text) = utf8 {
        return done(text.into(), Charset::Utf8, bom, true);
    }
    if bom || body.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()) {
        return done(decode_damaged(body).into(), Charset::DamagedUtf8, bom, false);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(body, true);
    // A Western domain settles for Latin-1 where a few accents fit several encodings.
    let legacy = detector.guess(Some(b"fr"), Utf8Detection::Deny);
    done(legacy.decode_without_bom_handling(body).0, Charset::Legacy(legacy), false, false)
}

/// Decodes a settings file or a proposal, with LF line ends.
pub fn decode_plain(bytes: &[u8]) -> Option<String> {
    decode(bytes, false).map(|decoded| with_lf(&decoded.text).into_owned())
}

/// A NUL in a string literal does not make a source file binary; many of them do.
fn is_binary(bytes: &[u8], utf8: bool) -> bool {
    let nuls = memchr::memchr_iter(0, bytes).count();
    nuls > 0 && (!utf8 || nuls * 20 > bytes.len())
}

/// (big-endian, has a BOM). Without a BOM, code in UTF-16 shows as zeros in every second byte.
fn sniff_utf16(bytes: &[u8]) -> Option<(bool, bool)> {
    match bytes {
        [0xFF, 0xFE, ..] => Some((false, true)),
        [0xFE, 0xFF, ..] => Some((true, true)),
        [a, b, ..] if (*a == 0) != (*b == 0) => {
            let pairs = bytes[..bytes.len().min(512)].chunks_exact(2);
            let (total, high) = (pairs.len(), usize::from(*b == 0));
            let ascii = pairs.filter(|pair| pair[high] == 0 && matches!(pair[1 - high], 9..=13 | 32..)).count();
            (ascii * 2 > total).then_some((high == 0, false))
        }
        _ => None,
    }
}

fn decode_utf16(bytes: &[u8], big_endian: bool) -> Option<String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let units = pairs.iter().map(|&pair| if big_endian { u16::from_be_bytes(pair) } else { u16::from_le_bytes(pair) });
    let text: String = char::decode_utf16(units).collect::<Result<_, _>>().ok()?;
    (rest.is_empty() && !is_binary(text.as_bytes(), true)).then_some(text)
}

fn decode_damaged(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(STRAY_BASE + u32::from(byte))));
    }
    text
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
    (legacy.is_ascii_compatible() && legacy != encoding_rs::UTF_8).then_some(Charset::Legacy(legacy))
}

impl Encoding {
    /// The encoding of a new file: UTF-8, unless its own coding line says otherwise.
    pub fn for_new(text: &str, coding_line: bool) -> Self {
        let charset = declared(text.as_bytes()).filter(|_| coding_line).unwrap_or(Charset::Utf8);
        Encoding { charset, bom: false, self_evident: true }
    }

    pub fn name(self) -> &'static str {
        match self.charset {
            Charset::Utf8 | Charset::DamagedUtf8 => "UTF-8",
            Charset::Utf16 { .. } => "UTF-16",
            Charset::Latin1 => "Latin-1",
            Charset::Legacy(legacy) => legacy.name(),
        }
    }

    /// Whether `bytes` may well be in another encoding, such as GBK or KOI8-R. Neither Latin text nor damaged UTF-8 has
    /// long runs of high bytes that are no UTF-8.
    pub fn is_doubtful(self, bytes: &[u8]) -> bool {
        let is_guess = !self.self_evident && !self.bom && !matches!(self.charset, Charset::Utf16 { .. });
        is_guess && bytes.split(u8::is_ascii).any(|run| run.len() >= 4 && str::from_utf8(run).is_err())
    }

    /// The bytes of `text`, or the first character that this encoding lacks.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        let mut bytes = Vec::with_capacity(text.len() + 3);
        let bom = self.bom.then_some('\u{FEFF}');
        match self.charset {
            Charset::Utf8 => bytes.extend(bom.map_or(&[][..], |_| UTF8_BOM).iter().chain(text.as_bytes())),
            Charset::DamagedUtf8 => {
                for c in bom.into_iter().chain(text.chars()) {
                    match u32::from(c).checked_sub(STRAY_BASE) {
                        Some(stray) => bytes.push(stray as u8),
                        None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
                    }
                }
            }
            Charset::Utf16 { big_endian } => {
                for unit in bom.map(|_| 0xFEFF).into_iter().chain(text.encode_utf16()) {
                    bytes.extend(if big_endian { unit.to_be_bytes() } else { unit.to_le_bytes() });
                }
            }
            Charset::Latin1 => return text.chars().map(|c| u8::try_from(c).map_err(|_| c)).collect(),
            Charset::Legacy(legacy) => {
                let (encoded, _, lossy) = legacy.encode(text);
                if lossy {
                    return Err(text.chars().find(|c| legacy.encode(c.encode_utf8(&mut [0; 4])).2).unwrap_or('?'));
                }
                bytes = encoded.into_owned();
            }
        }
        Ok(bytes)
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
