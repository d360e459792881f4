//! Classifiers and extractors, on made-up examples whose right answers are known.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use fastrand::Rng;
use serde_json::{Value, json};
use swarm_learn::{Answer, Example, Query, Skill, Specialist};

fn examples(rows: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Vec<Example> {
    let example = |(number, (task, result)): (u32, (_, _))| Example {
        place: format!("row {number}"),
        task: ToString::to_string(&task),
        result: ToString::to_string(&result),
        vector: Vec::new(),
    };
    (1..).zip(rows).map(example).collect()
}

fn trained(rows: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Specialist {
    Specialist::train(examples(rows)).unwrap()
}

fn ask(specialist: &Specialist, task: &str) -> Answer {
    specialist.answer(Query { task, vector: &[] }, None).unwrap()
}

fn notes(specialist: &Specialist) -> String {
    specialist.training().notes.join("\n")
}

fn pick<'a>(random: &mut Rng, words: &'a str) -> &'a str {
    random.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

const TOPICS: [(&str, &str); 3] = [
    ("billing", "invoice charge refund payment card fee"),
    ("delivery", "parcel courier tracking late address depot"),
    ("login", "password account locked reset username code"),
];

/// Each of its three telling words is another topic's with the chance `noise`.
fn tickets(seed: u64, count: usize, noise: f64) -> Vec<(String, &'static str)> {
    let mut random = Rng::with_seed(seed);
    let ticket = |number: usize| {
        let mut text = String::new();
        for _ in 0..3 {
            let topic = if random.f64() < noise { random.usize(..3) } else { number % 3 };
            let filler = pick(&mut random, "my the please help with again today about is why");
            text += &format!("{filler} {} ", pick(&mut random, TOPICS[topic].1));
        }
        (text, TOPICS[number % 3].0)
    };
    (0..count).map(ticket).collect()
}

#[test]
fn a_classifier_labels_new_tasks() {
    let specialist = trained(tickets(1, 90, 0.0));
    assert_eq!(specialist.training().skill, Skill::Labels(3));
    assert!(specialist.training().score > 0.95);
    let answer = ask(&specialist, "Why is the PARCEL late again?");
    assert!(answer.result == "delivery" && answer.confidence > 0.8, "{answer:?}");
}

#[test]
fn a_confidence_is_the_share_of_such_answers_that_are_right() {
    let specialist = trained(tickets(1, 1500, 0.45));
    let mut bands = [(0.0, 0.0); 5];
    for (task, label) in tickets(2, 3000, 0.45) {
        let answer = ask(&specialist, &task);
        let band = &mut bands[((answer.confidence * 5.0) as usize).min(4)];
        *band = (band.0 + answer.confidence, band.1 + f64::from(answer.result == label));
    }
    let error = bands.iter().map(|(claimed, right)| (claimed - right).abs()).sum::<f64>() / 3000.0;
    assert!(error < 0.04 && bands[2].1 > 0.0 && bands[4].1 > 0.0, "{bands:?}");
}

#[test]
fn labels_that_are_given_by_chance_never_make_it_sure() {
    let specialist = trained(tickets(1, 300, 1.0));
    assert!(tickets(2, 200, 0.0).iter().all(|(task, _)| ask(&specialist, &format!("{task} now")).confidence < 0.6));
}

#[test]
fn a_task_unlike_any_example_is_unsure() {
    let specialist = trained(tickets(1, 300, 0.0));
    for task in ["Quantum gravity explains nothing", "图书馆周一闭馆", "", "?!", "Jupiter's moons owe Galileo no fee"]
    {
        assert!(ask(&specialist, task).confidence < 0.3, "{task}");
    }
}

#[test]
fn vectors_label_a_task_that_shares_no_word() {
    let mut random = Rng::with_seed(3);
    let mut near = |axis: usize| (0..20).map(|index| f32::from(index == axis) + 0.2 * random.f32()).collect::<Vec<_>>();
    let mut rows = examples((0..60).map(|number| (format!("text {number}"), TOPICS[number % 3].0)));
    rows.iter_mut().enumerate().for_each(|(number, row)| row.vector = near(number % 3));
    let specialist = Specialist::train(rows).unwrap();
    let ask = |vector: Vec<f32>| specialist.answer(Query { task: "zzz", vector: &vector }, None).unwrap();
    let (familiar, strange) = (ask(near(2)), ask(near(10)));
    assert!(familiar.result == "login" && familiar.confidence > 0.8, "{familiar:?}");
    assert!(strange.confidence < 0.3, "{strange:?}");
}

#[test]
fn the_same_examples_in_any_order_give_the_same_answers() {
    let mut random = Rng::with_seed(5);
    for (mut rows, task) in
        [(examples(tickets(1, 60, 0.3)), "card late"), (examples(orders(1, 30)), "Send 5 cups to Rome")]
    {
        let first = ask(&Specialist::train(rows.clone()).unwrap(), task);
        random.shuffle(&mut rows);
        assert_eq!(ask(&Specialist::train(rows).unwrap(), task), first);
    }
}

#[test]
fn an_examples_own_task_gets_its_result_for_sure() {
    let specialist = trained([tickets(1, 30, 0.0), vec![("My parcel is late".into(), "login")]].concat());
    let answer = ask(&specialist, " my  PARCEL is late\n");
    assert_eq!((answer.result.as_str(), answer.confidence), ("login", 1.0));
}

#[test]
fn under_choices_it_picks_among_them_with_doubt_if_it_would_rather_not() {
    let specialist = trained(tickets(1, 90, 0.0));
    let among = |choices: &[&str]| {
        let choices: Vec<String> = choices.iter().map(|choice| (*choice).into()).collect();
        specialist.answer(Query { task: "parcel courier late", vector: &[] }, Some(&choices))
    };
    assert_eq!(among(&["Delivery", "login"]).unwrap().result, "Delivery");
    assert!(among(&["login", "other"]).is_some_and(|answer| answer.result == "login" && answer.confidence < 0.1));
    assert_eq!(among(&["other"]), None);
}

#[test]
fn too_little_to_learn_from_is_refused() {
    let refusal = |rows: &[(&str, &str)]| Specialist::train(examples(rows.iter().copied())).err().unwrap().message;
    assert!(refusal(&[("a", "spam"), ("b", "Spam")]).contains("nothing to tell apart"));
    assert!(refusal(&[("a", "spam")]).contains("two different tasks"));
    assert!(refusal(&[]).contains("two different tasks"));
    assert!(refusal(&[("a", r#"{"x": "one"}"#), ("b", r#"{"x": "two"}"#)]).contains("no field"));
    let essays = examples((0..1001).map(|number| (number, format!("essay {number}"))));
    assert!(Specialist::train(essays).err().unwrap().message.contains("1001 different results"));
}

#[test]
fn odd_labels_are_named_with_their_rows() {
    let odd = [("a rare wish", "wishes"), ("card fee", "Billing"), ("same", "login"), ("SAME", "delivery")];
    let specialist = trained(odd.map(|(task, label)| (task.to_owned(), label)).into_iter().chain(tickets(1, 30, 0.0)));
    assert_eq!(specialist.training().skill, Skill::Labels(4));
    for part in ["`wishes` in row 1", "`Billing` in row 2 as `billing`", "row 4 against row 3"] {
        assert!(notes(&specialist).contains(part), "{}", notes(&specialist));
    }
    assert_eq!(ask(&specialist, "same").confidence, 0.5);
}

fn orders(seed: u64, count: usize) -> Vec<(String, Value)> {
    let mut random = Rng::with_seed(seed);
    let order = |number: usize| {
        let mut name = || format!("{}{}", random.uppercase(), (0..5).map(|_| random.lowercase()).collect::<String>());
        let (city, first, second) = (name(), name().to_lowercase(), name().to_lowercase());
        let count = random.u32(1..500);
        match number % 3 {
            0 => (
                format!("Send {count} {first} to {city}"),
                json!({"count": count, "items": [first], "city": city, "speed": "normal"}),
            ),
            1 => (
                format!("Hurry! Send {count} {first} and {second} to New {city}."),
                json!({"count": count, "items": [first, second], "city": format!("New {city}"), "speed": "express"}),
            ),
            _ => (
                format!("We want {count} {first}"),
                json!({"count": count, "items": [first], "city": null, "speed": "normal"}),
            ),
        }
    };
    (0..count).map(order).collect()
}

#[test]
fn an_extractor_finds_what_stands_in_the_text_and_classifies_the_rest() {
    let specialist = trained(orders(1, 90));
    assert_eq!(specialist.training().skill, Skill::Fields(4));
    for (task, expected) in orders(2, 30) {
        assert_eq!(serde_json::from_str::<Value>(&ask(&specialist, &task).result).unwrap(), expected, "{task}");
    }
}

#[test]
fn a_found_field_has_its_place_in_characters() {
    let answer = ask(&trained(orders(1, 90)), "Send 7 crêpes to Málaga");
    let city = answer.fields.iter().find(|field| field.name == "city").unwrap();
    assert_eq!(city.span, Some(17..23));
    assert!(
        city.confidence > 0.9 && answer.fields.iter().all(|field| field.confidence >= answer.confidence),
        "{answer:?}"
    );
}

#[test]
fn values_are_found_in_a_script_without_spaces() {
    let cities = ["北京", "上海", "广州", "深圳", "成都", "西安", "南京", "杭州", "武汉", "重庆"];
    let specialist = trained(cities.map(|city| (format!("请把货发到{city}的仓库"), json!({"city": city}))));
    assert_eq!(ask(&specialist, "请把货发到天津的仓库").result, r#"{"city":"天津"}"#);
}

#[test]
fn odd_objects_are_named_with_their_rows() {
    let odd = [("Send 1 cup to Rome", "Rome"), ("Send 2 cups to Rome", r#"{"city": "Milan"}"#)];
    let rows = orders(1, 30).into_iter().map(|(task, result)| (task, result.to_string()));
    let specialist = trained(odd.map(|(task, result)| (task.to_owned(), result.to_owned())).into_iter().chain(rows));
    for part in ["no JSON object is left out: row 1", "`city` in row 2"] {
        assert!(notes(&specialist).contains(part), "{}", notes(&specialist));
    }
}

#[test]
fn a_field_that_cannot_be_learned_makes_each_answer_unsure() {
    let with_summary = |(number, (task, mut result)): (usize, (String, Value))| {
        result["summary"] = format!("order of kind k{number}").into();
        (task, result)
    };
    let specialist = trained(orders(1, 30).into_iter().enumerate().map(with_summary));
    assert!(notes(&specialist).contains("`summary`"));
    assert_eq!(ask(&specialist, "Send 5 cups to Rome").confidence, 0.0);
}

#[test]
fn any_examples_give_a_refusal_or_answers_with_a_confidence() {
    let words = "a B 7 é 图 . \n {} {\"x\":\"a\"} {\"x\":7} {\"x\":[\"B\",{}]} {\"y\":null} {\"y\":\"图\"} \u{301} İ";
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let mut text =
            |most| (0..random.usize(1..=most)).map(|_| pick(&mut random, words)).collect::<Vec<_>>().join(" ");
        let rows: Vec<_> = (0..seed % 12).map(|_| (text(6), text(1))).collect();
        if let Ok(specialist) = Specialist::train(examples(rows)) {
            let confidence = ask(&specialist, &text(30)).confidence;
            assert!((0.0..=1.0).contains(&confidence), "seed {seed}: {confidence}");
            assert!((0.0..=1.0).contains(&specialist.training().score), "seed {seed}");
        }
    }
}
