//! Turns tokens into text as they come.

use anyhow::{Error, Result};
use tokenizers::{Decoder, DecoderWrapper, Tokenizer};

/// The little of a [`Tokenizer`] that decoding needs. The whole takes a third as much memory as a small model.
#[derive(Debug)]
pub struct Detokenizer {
    decoder: Option<DecoderWrapper>,
    /// Every token's piece, one after another, and where each starts. A special token has none.
    pieces: String,
    starts: Vec<usize>,
    /// The pieces of the text that was given last, on which a word's space depends, and those since.
    given: Vec<String>,
    waiting: Vec<String>,
}

impl Detokenizer {
    /// The text continues after the `previous` tokens.
    pub fn new(tokenizer: &Tokenizer, previous: &[u32]) -> Result<Detokenizer> {
        let (mut pieces, mut starts) = (String::new(), vec![0]);
        let is_ordinary =
            |piece: &String| !tokenizer.get_added_vocabulary().is_special_token(piece);
        for token in 0..=tokenizer.get_vocab(true).into_values().max().unwrap_or(0) {
            pieces.extend(tokenizer.id_to_token(token).filter(is_ordinary));
            starts.push(pieces.len());
        }
        let decoder = tokenizer.get_decoder().cloned();
        let mut new =
            Detokenizer { decoder, pieces, starts, given: Vec::new(), waiting: Vec::new() };
        previous.iter().try_for_each(|&token| new.step(token).map(drop))?;
        new.finish()?;
        Ok(new)
    }

    /// The text that `token` completes, which is none in the middle of a character.
    pub fn step(&mut self, token: u32) -> Result<String> {
        let bounds = self.starts.get(token as usize..).and_then(<[_]>::first_chunk);
        let Some(&[start, end]) = bounds.filter(|[start, end]| start < end) else {
            return Ok(String::new());
        };
        self.waiting.push(self.pieces[start..end].to_owned());
        self.give(|text| !text.ends_with(char::REPLACEMENT_CHARACTER))
    }

    /// What is left at the end, such as half a character.
    pub fn finish(&mut self) -> Result<String> {
        if self.waiting.is_empty() { Ok(String::new()) } else { self.give(|_| true) }
    }

    fn give(&mut self, is_whole: fn(&str) -> bool) -> Result<String> {
        let all = self.decode([&self.given[..], &self.waiting].concat())?;
        if !is_whole(&all) {
            return Ok(String::new());
        }
        let before = std::mem::replace(&mut self.given, std::mem::take(&mut self.waiting));
        match all.strip_prefix(&self.decode(before)?) {
            Some(new) => Ok(new.to_owned()),
            // An invalid byte can spoil those before it, but they have been given.
            None => self.decode(self.given.clone()),
        }
    }

    fn decode(&self, pieces: Vec<String>) -> Result<String> {
        match &self.decoder {
            Some(decoder) if !pieces.is_empty() => {
                decoder.decode(pieces).map_err(Error::from_boxed)
            }
            _ => Ok(pieces.join(" ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_add_up_to_the_text_with_whole_characters() {
        let tokenizer: Tokenizer = r#"{
            "added_tokens": [{"id": 5, "content": "</s>", "special": true, "single_word": false,
                "lstrip": false, "rstrip": false, "normalized": false}],
            "decoder": {"type": "Sequence", "decoders": [
                {"type": "Replace", "pattern": {"String": "_"}, "content": " "}, {"type": "ByteFallback"},
                {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
            "model": {"type": "BPE", "merges": [],
                "vocab": {"_a": 0, "_caf": 1, "<0xC3>": 2, "<0xA9>": 3, "s": 4, "</s>": 5}}
        }"#
        .parse()
        .unwrap();
        let steps = |previous: &[u32], tokens: &[u32]| {
            let mut text = Detokenizer::new(&tokenizer, previous).unwrap();
            let steps = Vec::from_iter(tokens.iter().map(|&token| text.step(token).unwrap()));
            format!("{}|{}", steps.join("|"), text.finish().unwrap())
        };
        assert_eq!(steps(&[], &[0, 5, 1, 2, 3, 4, 99]), "a|| caf||é|s||");
        assert_eq!(steps(&[0], &[1]), " caf|");
        assert_eq!(steps(&[2, 3], &[4, 2]), "s||\u{fffd}");
        assert_eq!(steps(&[], &[2, 3, 2, 4]), "|é||\u{fffd}s|");
    }
}
