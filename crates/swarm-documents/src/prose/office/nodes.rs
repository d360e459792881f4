//! Ways through Word's XML, whatever its namespaces.

use roxmltree::Node;

use crate::archive::attribute;

pub(super) fn child<'a, 'x>(parent: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    parent.children().find(|node| node.tag_name().name() == name)
}

/// The `val` of a child.
pub(super) fn value_of<'a>(parent: Node<'a, '_>, name: &str) -> Option<&'a str> {
    attribute(child(parent, name)?, "val")
}
