//! Seeded damage for the tests of the parsers.

use retrylab_mock::base::Stream;

fn below(end: usize, random: &mut Stream) -> usize {
    (random.bits() % end as u64) as usize
}

/// `bytes`, cut at random places.
pub(super) fn pieces<'a>(mut bytes: &'a [u8], random: &mut Stream) -> Vec<&'a [u8]> {
    let longest = 1 << below(8, random);
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let (piece, rest) = bytes.split_at(1 + below(longest.min(bytes.len()), random));
        pieces.push(piece);
        bytes = rest;
    }
    pieces
}

/// `bytes` with a few parts changed, dropped, repeated or replaced by something troublesome.
pub(crate) fn mutate(bytes: &[u8], random: &mut Stream) -> Vec<u8> {
    const TROUBLE: [&str; 16] = [
        "\r",
        "\n",
        "\n\n",
        ":",
        "\"",
        "{",
        "}",
        "-",
        ".",
        "e999",
        "é",
        "\0",
        "null",
        "NaN",
        "y",
        "99999999999999999999",
    ];
    let mut bytes = bytes.to_vec();
    for _ in 0..=below(3, random) {
        let start = below(bytes.len() + 1, random);
        let part = start..(start + below(4, random)).min(bytes.len());
        let replacement = match below(4, random) {
            0 => Vec::new(),
            1 => vec![random.bits() as u8],
            2 => bytes[part.clone()].repeat(3),
            _ => TROUBLE[below(TROUBLE.len(), random)].into(),
        };
        bytes.splice(part, replacement);
    }
    bytes
}
