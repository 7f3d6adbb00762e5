//! Loading a file whose keys and layouts are not the module's.

use super::assert_says;
use super::fixtures::Outcome;
use super::modules::saved;
use dimwise::io::{LoadOptions, Weights, Writer};
use dimwise::nn::{Linear, Member, MemberMut, Members, Param};
use dimwise::{Result, prelude::*};
use std::sync::mpsc;
use tempfile::TempDir;

/// Matrices of zeros, by name.
struct Named(Vec<(&'static str, Param<(Dyn, Dyn)>)>);

impl Module for Named {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        self.0.iter().for_each(|(name, param)| members.under(name, |members| param.list(members)));
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        self.0.iter_mut().for_each(|(name, param)| members.under(name, |members| param.list_mut(members)));
    }
}

impl Named {
    fn new(members: &[(&'static str, usize, usize)]) -> Named {
        let zeros = |rows, columns| Param::new(Float::zeros((Dyn(rows), Dyn(columns)), &Cpu));
        Named(members.iter().map(|&(name, rows, columns)| (name, zeros(rows, columns))).collect())
    }

    fn values(&self) -> Vec<Vec<f32>> {
        self.0.iter().map(|(_, param)| param.to_vec().unwrap()).collect()
    }
}

/// A file of tensors of these shapes, which count up from 1 through all of them.
fn counting(tensors: &[(&str, &[usize])]) -> Result<(TempDir, Weights)> {
    let (mut writer, mut numbers) = (Writer::new(), (1_u8..).map(f32::from));
    for &(name, shape) in tensors {
        let values: Vec<f32> = numbers.by_ref().take(shape.iter().product()).collect();
        writer = writer.tensor(name, &DynTensor::from_slice(&values, shape, &Cpu)?);
    }
    saved(writer)
}

fn loaded(
    file: &[(&str, &[usize])],
    members: &[(&'static str, usize, usize)],
    options: LoadOptions,
) -> Result<Vec<Vec<f32>>> {
    let mut model = Named::new(members);
    let outcome = counting(file)?.1.load_into_with(&mut model, options);
    assert!(model.0.iter().all(|(_, param)| param.is_contiguous()));
    assert!(outcome.is_ok() || model.values() == Named::new(members).values());
    outcome.map(|()| model.values())
}

const ONE: &[usize] = &[1, 1];

#[test]
fn renames_follow_one_another_and_messages_give_both_names() -> Outcome {
    let options = || LoadOptions::new().rename("*.out_proj.*", "*.o_proj.*").rename("*.gamma", "*.weight");
    let members = [("a.0.o_proj.weight", 1, 1), ("b.weight", 1, 1)];
    assert_eq!(loaded(&[("b.weight", ONE), ("a.0.out_proj.gamma", ONE)], &members, options())?, [[2.0], [1.0]]);

    let faults = [
        "`b.gamma`, as `b.weight`, does not fit: the file has f32 (2, 1), and the module f32 (1, 1)",
        "`a.0.o_proj.weight` is missing, and so is `a.0.out_proj.gamma`",
        "`c.out_proj.bias`, as `c.o_proj.bias`, is unexpected: the file has it as (1, 1)",
    ];
    assert_says(loaded(&[("b.gamma", &[2, 1]), ("c.out_proj.bias", ONE)], &members, options()), &faults);
    for pattern in ["c.out_proj.*", "c.o_proj.*"] {
        loaded(&[("c.out_proj.bias", ONE)], &[], options().ignore_unexpected(pattern))?;
    }
    Ok(())
}

#[test]
fn two_keys_for_one_member_are_refused_unless_one_is_skipped() -> Outcome {
    let (file, members) = ([("a.gamma", ONE), ("a.weight", ONE)], [("a.weight", 1, 1)]);
    let options = || LoadOptions::new().rename("*.gamma", "*.weight").ignore_unexpected("*");
    let fault = "`a.weight` is unexpected: it and `a.gamma` would both be loaded into `a.weight`";
    assert_says(loaded(&file, &members, options()), &[fault]);
    assert_eq!(loaded(&file, &members, options().skip("*.gamma"))?, [[2.0]]);
    assert_eq!(loaded(&file[..1], &members, options().skip("*.gamma"))?, [[0.0]]);
    Ok(())
}

#[test]
fn an_optional_prefix_may_be_on_the_key_the_member_or_the_pattern() -> Outcome {
    for key in ["h.w", "base.h.w"] {
        for member in ["h.w", "base.h.w"] {
            for pattern in ["h.*", "base.h.*", "*.h.w"] {
                let options = LoadOptions::new().transpose(pattern).optional_prefix("base");
                assert_eq!(loaded(&[(key, &[2, 2])], &[(member, 2, 2)], options)?, [[1.0, 3.0, 2.0, 4.0]]);
            }
        }
    }
    let both = loaded(&[("w", ONE), ("base.w", ONE)], &[("w", 1, 1)], LoadOptions::new().optional_prefix("base."));
    assert_says(both, &["would both be loaded into `w`"]);
    Ok(())
}

#[test]
fn a_transposed_tensor_splits_into_the_sizes_of_the_members() -> Outcome {
    let options = || LoadOptions::new().transpose("*.qkv").split("*.qkv", &["*.q", "*.k", "*.v"], 0);
    let members = [("0.q", 2, 2), ("0.k", 1, 2), ("0.v", 1, 2)];
    let expected = [vec![1.0, 5.0, 2.0, 6.0], vec![3.0, 7.0], vec![4.0, 8.0]];
    assert_eq!(loaded(&[("0.qkv", &[2, 4])], &members, options())?, expected);

    let fault = "`0.qkv`, transposed and split as `0.k`, does not fit: axis 0 of (5, 2) cannot be cut into the \
                 module's [2, 1, 1]";
    assert_says(loaded(&[("0.qkv", &[2, 5])], &members, options()), &[fault]);
    assert_says(loaded(&[("0.qkv", &[2, 3])], &members[1..], options()), &["as `0.q`, is unexpected"]);
    assert_says(loaded(&[], &members, options()), &["`0.v` is missing, and so is `0.qkv`", "no key is like that"]);

    let along_last = LoadOptions::new().split("w", &["a", "b"], -1);
    assert_eq!(loaded(&[("w", &[2, 2])], &[("a", 2, 1), ("b", 2, 1)], along_last)?, [[1.0, 3.0], [2.0, 4.0]]);
    Ok(())
}

#[test]
fn experts_stack_in_the_order_of_their_numbers_and_then_join() -> Outcome {
    let names: Vec<_> =
        ["w1", "w3"].iter().flat_map(|part| (0..11).map(move |it| format!("3.e.{it}.{part}"))).collect();
    let file: Vec<(&str, &[usize])> = names.iter().map(|name| (name.as_str(), &[1][..])).collect();
    let options = LoadOptions::new().stack("*.e.#.w1", "*.gate").stack("*.e.#.w3", "*.up");
    let (options, members) = (options.concat(&["*.up", "*.gate"], "*.both", 1), [("3.both", 11, 2)]);
    let expected: Vec<f32> = (1..=11_u8).flat_map(|number| [number + 11, number]).map(f32::from).collect();
    assert_eq!(loaded(&file, &members, options.clone())?, [expected]);

    assert_says(loaded(&file[1..], &members, options.clone()), &["its part `3.e.0.w1` is missing"]);
    assert_says(loaded(&file[11..], &members, options), &["`3.e.0.w3` with 10 more", "its part `3.gate` is missing"]);
    Ok(())
}

#[test]
fn stacked_experts_come_apart() -> Outcome {
    let options = || LoadOptions::new().unstack("*.all", "*.#.both").split("*.both", &["*.gate", "*.up"], 0);
    let members = [("e.0.gate", 1, 1), ("e.0.up", 1, 1), ("e.1.gate", 1, 1), ("e.1.up", 1, 1)];
    assert_eq!(loaded(&[("e.all", &[2, 2, 1])], &members, options())?, [[1.0], [2.0], [3.0], [4.0]]);
    assert_says(loaded(&[("e.all", &[1 << 40, 0])], &members, options()), &["`e.all` cannot be unstacked"]);
    Ok(())
}

#[test]
fn only_a_listed_tensor_is_reshaped() -> Outcome {
    let (options, members) = (|| LoadOptions::new().reshape("a"), [("a", 2, 1), ("b", 2, 1)]);
    assert_eq!(loaded(&[("a", &[1, 1, 2]), ("b", &[2, 1])], &members, options())?, [[1.0, 2.0], [3.0, 4.0]]);
    assert_says(loaded(&[("a", &[3]), ("b", &[2])], &members, options()), &["`a` does not fit", "`b` does not fit"]);
    Ok(())
}

#[test]
fn what_may_be_missing_is_listed_and_the_rest_is_still_checked() -> Outcome {
    let (options, members) = (|| LoadOptions::new().allow_missing("head.*"), [("head.a", 1, 1), ("head.b", 1, 1)]);
    assert_eq!(loaded(&[("head.b", ONE)], &members, options())?, [[0.0], [1.0]]);
    assert_eq!(counting(&[("head.b", ONE)])?.1.missing_members(&Named::new(&members), &options())?, ["head.a"]);
    assert_says(loaded(&[("head.c", ONE)], &[("body", 1, 1)], options()), &["`body` is missing", "`head.c` is unexp"]);
    Ok(())
}

#[test]
fn a_malformed_rule_is_named() {
    let cases = [
        (LoadOptions::new().rename("*.a", "b"), "`*.a` and `b` must have as many `*`"),
        (LoadOptions::new().stack("*.a", "*"), "`*.a` must have one `#`"),
        (LoadOptions::new().split("w", &[], 0), "at least one part"),
        (LoadOptions::new().split("w", &["w"], 2), "has no axis 2"),
    ];
    for (options, cause) in cases {
        assert_says(loaded(&[("w", ONE)], &[("w", 1, 1)], options), &[cause]);
    }
}

#[test]
fn quantized_weights_can_be_renamed_but_not_rearranged() -> Outcome {
    let layer = |seed| [Linear::new(Dyn(2), Dyn(2), &mut Rng::new(seed), &Cpu)];
    let (mut published, mut model) = (layer(0), layer(1));
    published.quantize(Scheme::Q8)?;
    let (_folder, weights) = saved(Writer::new().module_under("old", &published))?;
    let options = || LoadOptions::new().rename("old.*", "*");
    assert_says(weights.load_into_with(&mut model, options().transpose("0.weight")), &["the file has it quantized"]);
    weights.load_into_with(&mut model, options())?;
    let x = Float::ones((Dyn(2),), &Cpu);
    assert_close!(model[0].forward(&x), published[0].forward(&x));
    Ok(())
}

#[test]
fn progress_counts_the_bytes_of_each_tensor() -> Outcome {
    let (sender, seen) = mpsc::channel();
    let options = LoadOptions::new().on_progress(move |done, total| sender.send((done, total)).unwrap());
    loaded(&[("a", &[2, 1]), ("b", ONE)], &[("a", 2, 1), ("b", 1, 1)], options)?;
    assert_eq!(seen.iter().collect::<Vec<_>>(), [(0, 12), (8, 12), (12, 12)]);
    Ok(())
}
