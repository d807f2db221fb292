//! Tests a tokenizer against the vectors in tokconform-fixtures/.
//! Fill in the two lines marked YOUR CALL. To accept a failure, add "known_to_fail": true to its line.
#![allow(dead_code)]
use std::panic::catch_unwind;

/// Returns IDs, or for decoding `bytes(...)`. `None` skips the vector, and a panic fails it.
fn answer(v: &Vector) -> Option<Vec<u32>> {
    // Use your tokenizer for v.vocabulary, kept in a OnceLock. If v.probe names a folder of
    // FOLDER, load the files there instead.
    if v.probe.is_some() {
        return None;
    }
    match v.op.as_str() {
        // The spelling of a special token is ordinary text. Add no BOS or EOS.
        "encode" => {
            None // YOUR CALL: Some(the token IDs of v.text)
        }
        // If your decoder returns a String, this is "decode_text".
        "decode" => {
            None // YOUR CALL: bytes(the exact bytes of v.ids)
        }
        // Add an arm for each other operation of your adapter. Some take v.second and v.limit.
        // For offsets and pairs, return all the IDs, and after them all the spans or type IDs.
        _ => None,
    }
}

// The rest reads the files.

const FOLDER: &str = "tokconform-fixtures";

struct Vector {
    vocabulary: String,
    probe: Option<String>,
    op: String,
    text: String,
    second: String,
    limit: usize,
    ids: Vec<u32>,
}

fn bytes(data: impl AsRef<[u8]>) -> Option<Vec<u32>> {
    Some(data.as_ref().iter().map(|&byte| byte.into()).collect())
}

/// The line from a key's value on. A string cannot hold the key, since its quotes are escaped.
fn value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let key = format!("\"{key}\"");
    let mut rests = line.match_indices(&key).map(|(at, _)| &line[at + key.len()..]);
    rests.find_map(|rest| rest.trim_start().strip_prefix(':')).map(str::trim_start)
}

fn string(line: &str, key: &str) -> Option<String> {
    let (mut chars, mut units) = (value(line, key)?.chars().skip(1), Vec::new());
    loop {
        match chars.next().expect(line) {
            '"' => return Some(String::from_utf16(&units).expect(line)),
            '\\' => units.push(match chars.next().expect(line) {
                'u' => u16::from_str_radix(&String::from_iter(chars.by_ref().take(4)), 16).expect(line),
                c => "btn_fr".find(c).map_or(c as u16, |at| 8 + at as u16),
            }),
            c => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
        }
    }
}

/// All the numbers in a key's value, however they are nested.
fn numbers(line: &str, key: &str) -> Option<Vec<u32>> {
    let (rest, mut depth) = (value(line, key)?, 0);
    let end = rest.find(|c: char| {
        depth += i32::from("[{".contains(c)) - i32::from("]}".contains(c));
        depth <= 0 && !c.is_ascii_digit()
    });
    let words = rest[..end.expect(line)].split(|c: char| !c.is_ascii_digit());
    Some(words.filter(|word| !word.is_empty()).map(|word| word.parse().expect(line)).collect())
}

#[test]
fn tokconform_fixtures() {
    let (mut judged, mut known, mut skipped, mut failures) = (0, 0, 0, Vec::new());
    let paths = std::fs::read_dir(FOLDER).into_iter().flatten().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension() == Some("jsonl".as_ref())) {
        let mut vocabulary = String::new();
        for (at, line) in std::fs::read_to_string(&path).unwrap().lines().enumerate() {
            let place = format!("{}:{}", path.display(), at + 1);
            if line.trim().is_empty() || value(line, "tokconform").is_some() {
                vocabulary = string(line, "vocabulary").unwrap_or(vocabulary);
                continue;
            }
            let v = Vector {
                vocabulary: string(line, "vocabulary").unwrap_or(vocabulary.clone()),
                probe: string(line, "probe"),
                op: string(line, "op").unwrap_or_else(|| panic!("{place}: this vector has no \"op\"")),
                text: string(line, "text").unwrap_or_default(),
                second: string(line, "second").unwrap_or_default(),
                limit: numbers(line, "limit").map_or(0, |limit| limit[0] as usize),
                ids: numbers(line, "ids").unwrap_or_default(),
            };
            let hex = string(line, "hex");
            // A String cannot hold ill-formed text, which comes as "hex".
            let fits = hex.is_none() || v.op.starts_with("decode");
            let Some(got) = catch_unwind(|| if fits { answer(&v) } else { None }).transpose() else {
                skipped += 1;
                continue;
            };
            let byte = |hex: &str, at| u32::from_str_radix(&hex[at..at + 2], 16).expect(line);
            let expected = match hex {
                Some(hex) => Some((0..hex.len()).step_by(2).map(|at| byte(&hex, at)).collect()),
                None => numbers(line, "expected"),
            };
            // A vector that expects nothing must only not panic.
            let right = matches!(&got, Ok(got) if expected.map_or(true, |ids| *got == ids));
            judged += 1;
            match (right, value(line, "known_to_fail").unwrap_or("").starts_with("true")) {
                (true, true) => failures.push(format!("{place} passes now: remove its \"known_to_fail\"")),
                (false, true) => known += 1,
                (false, false) => {
                    let got = got.map_or("a panic".into(), |got| format!("{got:?}"));
                    failures.push(format!("{place}: got {got:.200}\n{line:.400}"));
                }
                (true, false) => {}
            }
        }
    }
    println!("{judged} vectors judged, {known} known to fail, {skipped} skipped");
    assert!(judged > 0, "No vector was judged. Fill in YOUR CALL, and export fixtures to {FOLDER}/.");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
