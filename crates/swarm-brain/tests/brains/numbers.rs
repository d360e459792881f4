//! Numbers, in the many ways in which models and people write them.

use fastrand::Rng;
use swarm_brain::Brain;

use crate::support::*;

fn reader() -> Brain {
    Lab::new("Layers: [{ChangeResultFns: last_number}]", Sim::echo()).brain()
}

/// Empty if there is none.
async fn last_number(reader: &Brain, text: &str) -> String {
    done(reader.think(text).await).concat()
}

#[tokio::test(start_paused = true)]
async fn a_vote_tells_fractions_apart() {
    let yaml = "Layers: [{Prompt: p, Decide: {Samples: 3, KeyFn: last_number}}]";
    let thought = Lab::new(yaml, Sim::replies(&["1/4", "3/4", "3/4"])).think("x").await;
    assert_eq!(thought.results, ["3/4"]);
    assert_eq!(thought.details[0].agreement, Some(2.0 / 3.0));
}

#[tokio::test(start_paused = true)]
async fn each_spelling_has_its_value() {
    let cases = [
        ("1/2", "0.5"),
        (r"\frac{3}{4}", "0.75"),
        (r"$-\dfrac{3}{4}$", "-0.75"),
        (r"\frac{-3}{4}", "-0.75"),
        (r"\frac34", "0.75"),
        ("1 1/2 cups", "1.5"),
        ("2¾", "2.75"),
        ("1.5e6", "1500000"),
        ("1.5E-03", "0.0015"),
        (r"1.5 \times 10^{-3}", "0.0015"),
        ("3×10⁸ m/s", "300000000"),
        ("2^10", "1024"),
        ("$1.5 million", "1500000"),
        (r"\boxed{36 \text{ cm}^2}", "36"),
        (r"\boxed{36}, found in 3 steps", "36"),
        (r"\boxed{1{,}234}", "1234"),
        (r"45^\circ", "45"),
        ("36 m² or 36 m2", "36"),
        (r"9.8 m\,s^{-2}", "9.8"),
        ("5 kg of CO2", "5"),
        ("12,34,567", "1234567"),
        ("1.234.567,89", "1234567.89"),
        ("19,99 €", "19.99"),
        ("0,125", "0.125"),
        ("1,2,3", "3"),
        ("at (3,5)", "5"),
        ("In 2023, 500 came", "500"),
        ("In 2023 500 came", "500"),
        ("about .5", "0.5"),
        ("It ends.5 more", "5"),
        ("-$5.00", "-5"),
        ("x = - 5", "-5"),
        ("- 5", "5"),
        ("pages 3-4", "4"),
        ("10 minus 4", "4"),
        ("It is minus 4", "-4"),
        ("答案是-５", "-5"),
        ("-0.0", "0"),
        ("12345678901234567890123", "12345678901234567890123"),
    ];
    let reader = reader();
    for (text, value) in cases {
        assert_eq!(last_number(&reader, text).await, value, "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn digits_that_are_no_one_number_give_none() {
    let cases = [
        "at 3:30",
        "on 2024-01-05",
        "on 12/25/2024",
        "version 1.2.3",
        r"3\sqrt{2}",
        r"\frac{x}{2}",
        r"\frac{\pi}{2}",
        "x/2",
        "2π",
        "2^x",
        "4^0.5",
        "1/0",
        "1e999",
    ];
    let reader = reader();
    for text in cases {
        assert_eq!(last_number(&reader, text).await, "", "{text}");
    }
}

/// A number, as its sign, its whole digits and its decimal places.
struct Amount {
    is_negative: bool,
    whole: String,
    places: String,
}

impl Amount {
    fn random(rng: &mut Rng) -> Self {
        let digits = rng.u32(1..12);
        let places = rng.choice(["", "", "5", "25", "07", "125", "0625"]).unwrap();
        let whole = rng.u64(u64::from(places.is_empty())..10_u64.pow(digits)).to_string();
        Self { is_negative: rng.bool(), whole, places: places.into() }
    }

    fn plain(&self) -> String {
        let sign = if self.is_negative { "-" } else { "" };
        let point = if self.places.is_empty() { "" } else { "." };
        format!("{sign}{}{point}{}", self.whole, self.places)
    }

    fn grouped(&self, group_mark: &str, decimal_mark: &str) -> String {
        let groups = self.whole.as_bytes().rchunks(3).rev().map(|group| std::str::from_utf8(group).unwrap());
        let decimal_mark = if self.places.is_empty() { "" } else { decimal_mark };
        format!("{}{decimal_mark}{}", groups.collect::<Vec<_>>().join(group_mark), self.places)
    }

    /// With the decimal point moved to after the first digit.
    fn scientific(&self, times: &str, closing: &str) -> String {
        let (first, rest) = self.whole.split_at(1);
        format!("{first}.{rest}{}0{times}{}{closing}", self.places, rest.len())
    }

    fn fraction(&self) -> (u64, u64) {
        let denominator = 10_u64.pow(self.places.len() as u32);
        (format!("{}{}", self.whole, self.places).parse().unwrap(), denominator)
    }

    fn spelled(&self, rng: &mut Rng) -> String {
        let (above, below) = self.fraction();
        // Alone, `1.234` and `1,234` are read the English way.
        let is_open_on_the_continent = self.whole.len() <= 3 && self.places.len() == 3
            || (4..=6).contains(&self.whole.len()) && self.places.is_empty();
        let magnitude = match rng.u8(..8) {
            0 => self.grouped(rng.choice(["", ",", "{,}", r"\,", "'", "’", "_"]).unwrap(), "."),
            1 => self.grouped(rng.choice([" ", "\u{a0}", "\u{202f}", "\u{2009}"]).unwrap(), "."),
            2 if !is_open_on_the_continent => self.grouped(rng.choice([".", "\u{202f}", ""]).unwrap(), ","),
            3 => self.scientific(rng.choice(["e", "E+", " × 10^", "x10^"]).unwrap(), ""),
            4 => self.scientific(r" \times 10^{", "}"),
            5 => format!("{above}{}{below}", rng.choice(["/", " / ", "⁄"]).unwrap()),
            6 => format!(r"\{}{{{above}}}{{{below}}}", rng.choice(["frac", "dfrac"]).unwrap()),
            _ => {
                let zero = rng.choice([0x30, 0x660, 0x966, 0xff10]).unwrap();
                let in_script =
                    |letter: char| letter.to_digit(10).map_or(letter, |digit| char::from_u32(zero + digit).unwrap());
                self.grouped("", ".").chars().map(in_script).collect()
            }
        };
        let sign = if self.is_negative { rng.choice(["-", "−", "–", "－", "negative "]).unwrap() } else { "" };
        format!("{sign}{}{magnitude}", rng.choice(["", "", "$", "€", r"\$"]).unwrap())
    }
}

#[tokio::test(start_paused = true)]
async fn a_number_reads_back_from_any_spelling_in_any_sentence() {
    let frames = [
        "#",
        "The answer is #.",
        "After 3 steps, we get **#** apples!",
        r"So \boxed{#}.",
        r"\[ \boxed{# \text{ cm}^2} \] as in step 2",
        "2 + 2 = 4\n\nTotal: # m² of CO2",
        "(#)",
        "答案是#。",
    ];
    let reader = reader();
    for mut rng in cases(3000) {
        let amount = Amount::random(&mut rng);
        let text = rng.choice(frames).unwrap().replace('#', &amount.spelled(&mut rng));
        // In brackets, two numbers with a comma between them are a pair.
        if !(text.starts_with('(') && text.contains(',')) {
            assert_eq!(last_number(&reader, &text).await, amount.plain(), "{text}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn whatever_is_read_from_noise_is_in_the_one_spelling() {
    let scraps = r"1¦0¦234¦٣¦½¦²¦,¦.¦ ¦-¦−¦/¦:¦^¦{¦}¦(¦e¦x¦10¦\frac¦\boxed{¦\,¦$¦é¦million¦minus ¦_¦⁻";
    let reader = reader();
    for mut rng in cases(3000) {
        let text = format!("a {}", noise(&mut rng, scraps, 12));
        let number = last_number(&reader, &text).await;
        if !number.is_empty() {
            assert_eq!(last_number(&reader, &number).await, number, "{text}");
        }
    }
}
