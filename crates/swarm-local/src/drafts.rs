//! Guesses a reply's next tokens from the text before it.
//!
//! A step takes hardly longer for a few more tokens, since it mostly waits for the weights. So the guesses are read
//! along, and those that the sampler then picks by itself have cost nothing. A guess never changes a reply.

/// Up to about so many tokens, a step waits for memory and not for arithmetic.
pub(crate) const CHEAP_TOKENS_IN_A_STEP: usize = 16;

/// What followed the longest earlier stretch that is like the end of `tokens`. The longer that is, the more is guessed.
/// `replies` share the step, and the more they are, the surer a guess must be.
pub(crate) fn look_up(tokens: &[u32], replies: usize) -> &[u32] {
    let most = CHEAP_TOKENS_IN_A_STEP.saturating_sub(replies) / replies;
    let doubt = replies.min(4);
    let likeness = |end: &usize| {
        let backwards = tokens[..*end].iter().rev().zip(tokens.iter().rev());
        backwards.take(most + doubt).take_while(|(earlier, last)| earlier == last).count()
    };
    let Some(end) = (1..tokens.len()).max_by_key(likeness) else { return &[] };
    let followers = &tokens[end..];
    &followers[..followers.len().min(likeness(&end).saturating_sub(doubt))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_grows_with_the_likeness_and_shrinks_among_other_replies() {
        let copying = |count: u32| (0..100).chain(10..10 + count).collect::<Vec<u32>>();
        assert!(look_up(&copying(1), 1).is_empty());
        assert_eq!(look_up(&copying(3), 1), [13, 14]);
        assert_eq!(look_up(&copying(50), 1), Vec::from_iter(60..75));
        assert!(look_up(&copying(3), 8).is_empty());
        assert_eq!(look_up(&copying(50), 8), [60]);
        assert!(look_up(&copying(50), 20).is_empty());
    }
}
