//! Every op against PyTorch's answers. README.md gives the format and the rules.

mod call;
mod case;
mod check;
mod layout;
mod ops;
mod special;
mod transforms;
mod typed;

use case::Case;
use dimwise::{AnyDevice, FloatType};
use layout::Arrangement;
use std::{collections::BTreeMap, env, io};

fn device() -> AnyDevice {
    let name = env::var("DIMWISE_DEVICE").unwrap_or_else(|_| "cpu".to_owned());
    name.parse().unwrap_or_else(|error| panic!("DIMWISE_DEVICE: {error}"))
}

fn report(failures: &[String], total: usize) {
    let shown = failures.iter().take(40).cloned().collect::<Vec<_>>().join("\n");
    assert!(failures.is_empty(), "{} of {total} failed:\n{shown}", failures.len());
    println!("all {total} hold");
}

fn run_at(precision: FloatType) {
    let device = device();
    let cases: Vec<_> = Case::load().into_iter().filter(|case| case.runs_at(precision)).collect();
    let failure = |case: &Case| {
        Arrangement::ALL.into_iter().find_map(|arrangement| {
            let reason = check::against_pytorch(case, precision, arrangement, &device).err()?;
            Some(format!("{case}, {arrangement:?}: {reason}"))
        })
    };
    report(&cases.iter().filter_map(failure).collect::<Vec<_>>(), cases.len());
}

#[test]
fn cases_hold_in_f64() {
    run_at(FloatType::F64);
}

#[test]
fn cases_hold_in_f32() {
    run_at(FloatType::F32);
}

#[test]
fn cases_hold_in_f16() {
    run_at(FloatType::F16);
}

#[test]
fn cases_hold_in_bf16() {
    run_at(FloatType::BF16);
}

fn under_a_transform(check: fn(&Case, &AnyDevice) -> check::Verdict) {
    let device = device();
    let cases: Vec<_> = Case::load().into_iter().filter(|case| !case.error && case.runs_at(FloatType::F64)).collect();
    let failure = |case: &Case| Some(format!("{case}: {}", check::without_panics(|| check(case, &device)).err()?));
    report(&cases.iter().filter_map(failure).collect::<Vec<_>>(), cases.len());
}

#[test]
fn vmap_equals_a_loop() {
    under_a_transform(transforms::vmap_against_loop);
}

#[test]
fn forward_mode_agrees_with_reverse_mode() {
    under_a_transform(transforms::forward_against_reverse);
}

/// The part of `opinfo` that runs cases. It prints a line for each: null, or why it failed.
#[test]
#[ignore = "tests/conformance/opinfo runs it"]
fn verdicts_on_standard_input() {
    let setting = |name| env::var(name).unwrap_or_default();
    let names = setting("DIMWISE_DEVICE");
    let devices = Vec::from_iter(names.split_terminator(',').map(|name| (name, name.parse::<AnyDevice>().unwrap())));
    let precision = if setting("DIMWISE_PRECISION") == "f32" { FloatType::F32 } else { FloatType::F64 };
    let transforms = !setting("DIMWISE_TRANSFORMS").is_empty();
    if devices.is_empty() {
        return;
    }
    for line in io::stdin().lines() {
        let case = Case::parse("standard input", &line.unwrap());
        let arrangement = Arrangement::ALL[case.layout];
        let on = |device: &AnyDevice| {
            check::against_pytorch(&case, precision, arrangement, device)?;
            if transforms && case.bounds.is_none() {
                check::without_panics(|| transforms::vmap_against_loop(&case, device))?;
                check::without_panics(|| transforms::forward_against_reverse(&case, device))?;
            }
            check::Verdict::Ok(())
        };
        let failure =
            |(name, device): &(&str, AnyDevice)| Some(format!("{} (on {name}, {arrangement:?})", on(device).err()?));
        println!("verdict: {}", serde_json::json!(devices.iter().find_map(failure)));
    }
}

#[test]
fn every_op_has_a_typed_form_that_agrees() {
    let (device, cases) = (device(), Case::load());
    let (mut compared, mut failures) = (BTreeMap::<&str, bool>::new(), Vec::new());
    for case in cases.iter().filter(|case| !case.error) {
        match check::typed_against_dynamic(case, &device) {
            Ok(ran) => *compared.entry(&case.op).or_default() |= ran,
            Err(reason) => failures.push(format!("{case}: {reason}")),
        }
    }
    let untried = compared.iter().filter(|(_, ran)| !**ran);
    failures.extend(untried.map(|(op, _)| format!("{op}: the typed call fits none of its cases")));
    report(&failures, compared.len());
}

#[test]
fn the_runner_refuses_what_is_wrong() {
    let verdict = |op: &str, rest: &str| {
        let x = r#"{"kind": "float", "shape": [1], "data": [2.0]}"#;
        let line =
            format!(r#"{{"op": "{op}", "args": [{x}], {rest}}}"#).replace('<', &x[..x.len() - 5]).replace('>', "]}");
        check::against_pytorch(&Case::parse("inline", &line), FloatType::F32, Arrangement::Contiguous, &device())
    };
    let refuses = |op, rest, reason| assert!(verdict(op, rest).unwrap_err().contains(reason), "{op} with {rest}");
    verdict("square", r#""kwargs": {}, "out": [<4.0>], "grad": [<-2.5>], "grad2": [<-1.40625>]"#).unwrap();
    refuses("square", r#""kwargs": {}, "out": [<4.001>]"#, "out[0]");
    refuses("square", r#""kwargs": {}, "out": [<"nan">]"#, "out[0]");
    refuses("square", r#""kwargs": {}, "out": [<4.0>], "grad": [<2.5>]"#, "grad[0]");
    refuses("square", r#""kwargs": {}, "out": [<4.0>], "grad": [<-2.5>], "grad2": [<0.0>]"#, "grad2[0]");
    refuses("square", r#""kwargs": {}, "error": true"#, "should be an error");
    refuses("square", r#""kwargs": {"twice": true}, "out": [<4.0>]"#, "never read");
    refuses("cube", r#""kwargs": {}, "error": true"#, "unknown op");
}
