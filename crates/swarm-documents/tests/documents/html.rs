//! Web pages, as files and as a server sends them.

use swarm_documents::{read, read_served};

use crate::support::*;

fn markdown(html: &str) -> String {
    read(html.into(), "html", &OPTIONS).unwrap().text()
}

#[test]
fn all_content_is_kept_whatever_it_is_called() {
    let page = r#"<main><h1>Manual</h1>
        <section id="related-fees"><p>Late returns cost two pounds.</section>
        <section id="comments" class="sidebar share"><p>Comments start with a hash.</section>
        <aside>Mind the step.</aside>
        <details><summary>Can I renew?</summary><p>Twice.</details>
        <div role="tabpanel" hidden><p>On Windows, run setup.</div></main>"#;
    let parts = ["two pounds", "with a hash", "Mind the step.", "Can I renew?", "Twice.", "run setup"];
    assert_has(&markdown(page), &parts);
}

#[test]
fn navigation_is_left_out_like_scripts() {
    let page = "<style>p {color: red}</style><nav><a href=/>Home</a></nav><script>track()</script><p>The text.";
    assert_eq!(markdown(page), "The text.");
}

#[test]
fn an_empty_cell_keeps_its_place() {
    let table = |row: &str| markdown(&format!("<table><tr><th>Room<th>Day<th>Night<tr>{row}</table>"));
    assert_has(&table("<td>Loft<td><td>40"), &["| Loft |  | 40 |"]);
    assert_has(&table("<td>Loft<td>40<td>"), &["| Loft | 40 |  |"]);
}

#[test]
fn a_cell_that_spans_rows_does_not_shift_its_neighbours() {
    let page = "<table><tr><th>Room<th>Day<th>Price<tr><td rowspan=2>Loft<td>Friday<td>40<tr><td>Sunday<td>30</table>";
    assert_has(&markdown(page), &["| Loft | Friday | 40 |", "| Loft | Sunday | 30 |"]);
}

#[test]
fn what_stands_apart_on_the_screen_does_not_run_together() {
    let cases = [
        ("<span>Qty 2</span><span>15.00</span>", "Qty 2 15.00"),
        ("<div style='display: flex'><b>Qty</b><b>two</b></div>", "Qty two"),
        ("<b>un</b><i>til</i> 1<b>0</b><sup>2</sup>", "until 10^2"),
        ("<span style='text-decoration: line-through'>70</span> 60", "~~70~~ 60"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac><mo>+</mo><msup><mn>10</mn><mn>3</mn></msup></math>", "(1/2)+10^3"),
        ("<ol type=i start=4 reversed><li>a<li>b</ol>", "iv. a\niii. b"),
    ];
    for (page, text) in cases {
        assert_eq!(markdown(page), text);
    }
}

#[test]
fn a_table_within_a_cell_stays_in_that_cell() {
    let page = "<table><tr><th>Room<th>Beds<tr><td>Loft<td><table><tr><td>wide<td>1<tr><td>narrow<td>2</table></table>";
    assert_has(&markdown(page), &["| Loft | [wide; 1] [narrow; 2] |"]);
}

#[test]
fn a_page_is_read_in_the_charset_that_it_declares() {
    let declarations =
        ["<meta charset=windows-1252>", r#"<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=ISO-8859-1">"#];
    for declaration in declarations {
        let page = [declaration.as_bytes(), b"<p>Gr\xfc\xdfe"].concat();
        assert_eq!(read(page.clone(), "htm", &OPTIONS).unwrap().text(), "Grüße");
        assert_eq!(read_served(page, "text/html", &OPTIONS).unwrap().text(), "Grüße");
    }
}

#[test]
fn a_servers_charset_comes_before_the_pages_own() {
    let page = "<meta charset=windows-1252><p>Grüße";
    assert_eq!(read_served(page.into(), "text/html; charset=UTF-8", &OPTIONS).unwrap().text(), "Grüße");
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    assert_eq!(markdown(&format!("{}deep", "<span>".repeat(20_000))), "deep");
}
