//! Cuts a long text into a tree of pieces, so that two texts with much in common share most of their pieces.
//!
//! Every cut depends only on the bytes near it. A chat that has grown by a turn, or a prompt with another task before
//! the same research, differs from the last in a few pieces and in the lists above those.

use fastcdc::v2020::FastCDC;

/// The bytes of a piece. Two of the largest fit into one of SQLite's pages.
const SMALLEST_PIECE: usize = 256;
const USUAL_PIECE: usize = 1024;
const LARGEST_PIECE: usize = 1900;

/// A JSON string of this many bytes is cut out of its surroundings, since it may well stand elsewhere too.
const LONG_STRING: usize = 256;

/// The children of a list.
const FEWEST_CHILDREN: usize = 4;
const USUAL_CHILDREN: u8 = 16;
const MOST_CHILDREN: usize = 64;

pub(super) type Hash = [u8; 16];

pub(super) struct Tree<'a> {
    pub hash: Hash,
    pub body: Body<'a>,
}

pub(super) enum Body<'a> {
    Bytes(&'a [u8]),
    List(Vec<Tree<'a>>),
}

impl<'a> Tree<'a> {
    pub fn of_json(json: &'a str) -> Self {
        let mut level: Vec<_> = split_at_long_strings(json.as_bytes()).into_iter().flat_map(leaves).collect();
        while level.len() > 1 {
            level = group(level);
        }
        level.pop().unwrap_or_else(|| Self::leaf(&[]))
    }

    fn leaf(bytes: &'a [u8]) -> Self {
        Self { hash: shortened(blake3::Hasher::new().update(b"b").update(bytes)), body: Body::Bytes(bytes) }
    }

    fn list(children: Vec<Self>) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(b"l");
        for child in &children {
            hasher.update(&child.hash);
        }
        Self { hash: shortened(&hasher), body: Body::List(children) }
    }
}

fn shortened(hasher: &blake3::Hasher) -> Hash {
    let mut hash = Hash::default();
    hasher.finalize_xof().fill(&mut hash);
    hash
}

fn leaves(bytes: &[u8]) -> impl Iterator<Item = Tree<'_>> {
    let chunks = FastCDC::new(bytes, SMALLEST_PIECE, USUAL_PIECE, LARGEST_PIECE);
    chunks.map(|chunk| Tree::leaf(&bytes[chunk.offset..][..chunk.length]))
}

fn group(trees: Vec<Tree<'_>>) -> Vec<Tree<'_>> {
    let mut lists = Vec::new();
    let mut children = Vec::new();
    for tree in trees {
        let may_end_a_list = tree.hash[0] % USUAL_CHILDREN == 0;
        children.push(tree);
        if (may_end_a_list && children.len() >= FEWEST_CHILDREN) || children.len() == MOST_CHILDREN {
            lists.push(Tree::list(std::mem::take(&mut children)));
        }
    }
    if children.len() > 1 {
        lists.push(Tree::list(children));
    } else {
        lists.extend(children);
    }
    lists
}

/// The insides of the long strings, and what stands between them.
fn split_at_long_strings(json: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    let mut part_start = 0;
    let mut string_start = None;
    let mut escaped = None;
    for position in memchr::memchr2_iter(b'"', b'\\', json) {
        match (json[position], string_start) {
            _ if escaped == Some(position) => {}
            (b'\\', _) => escaped = Some(position + 1),
            (_, None) => string_start = Some(position + 1),
            (_, Some(start)) => {
                if position - start >= LONG_STRING {
                    parts.extend([&json[part_start..start], &json[start..position]]);
                    part_start = position;
                }
                string_start = None;
            }
        }
    }
    parts.push(&json[part_start..]);
    parts
}
