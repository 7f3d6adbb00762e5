//! Which GGUF file a name leads to.

use super::{Outcome, assert_says, safetensors};
use dimwise::{io::Writer, prelude::*};
use dimwise_models::Repository;
use std::fs;

/// The parts of a file, each with a tensor of one of these numbers.
fn parts<const COUNT: usize>(values: [f32; COUNT]) -> [Vec<u8>; COUNT] {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.gguf");
    let writer =
        values.iter().fold(Writer::new(), |writer, &value| writer.tensor(format!("w{value}"), &tensor![value]));
    let paths = if COUNT == 1 { writer.save_gguf(&path).map(|()| vec![path]) } else { writer.save_gguf_split(path, 1) };
    Vec::from_iter(paths.unwrap().iter().map(|path| fs::read(path).unwrap())).try_into().unwrap()
}

fn published() -> Vec<(&'static str, Vec<u8>)> {
    let (whole, [first, second]) = (|value| parts([value]).concat(), parts([5.0, 6.0]));
    vec![
        (".gitattributes", Vec::new()),
        ("config.json", b"{}".to_vec()),
        ("m-Q4_K.gguf", whole(1.0)),
        ("m.q4_k_m.gguf", whole(2.0)),
        ("m-BF16.gguf", whole(3.0)),
        ("mmproj-F16.gguf", whole(4.0)),
        ("Q8_0/m-Q8_0-00001-of-00002.gguf", first),
        ("Q8_0/m-Q8_0-00002-of-00002.gguf", second),
    ]
}

fn numbers(model: &str) -> dimwise::Result<Vec<f32>> {
    let weights = Repository::open(model)?.weights()?;
    weights.names().map(|name| weights.get_dyn(name)?.to_dtype(dimwise::DType::F32)?.sum_all()?.item()).collect()
}

fn assert_chooses(model: &str) -> Outcome {
    for (choice, expected) in [
        (":Q4_K", &[1.0][..]),
        (":Q4_K_M", &[2.0]),
        ("/m-BF16.gguf", &[3.0]),
        (":q8_0", &[5.0, 6.0]),
        ("/Q8_0/m-Q8_0-00002-of-00002.gguf", &[5.0, 6.0]),
    ] {
        assert_eq!(numbers(&format!("{model}{choice}"))?, expected, "{choice}");
    }
    assert_says(numbers(model), "m-BF16.gguf, m-Q4_K.gguf, m.q4_k_m.gguf. Choose one");
    assert_says(
        numbers(&format!("{model}:F16")),
        "no GGUF file in F16. It has Q8_0/m-Q8_0-00001-of-00002.gguf, m-BF16",
    );
    assert_says(Repository::open(format!("{model}:BF16"))?.config("config.json"), "m-BF16.gguf is a GGUF file");
    Ok(())
}

#[test]
fn a_folders_file_is_chosen_by_its_name_or_its_quantization() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (model, path) = (folder.path().to_str().unwrap(), |name: &str| folder.path().join(name));
    fs::create_dir(path("Q8_0"))?;
    published().iter().try_for_each(|(name, bytes)| fs::write(path(name), bytes))?;
    assert_chooses(model)?;
    assert_says(Repository::open(path("typo.gguf")), "there is no file");
    assert_says(Repository::open("typo.gguf"), "there is no file typo.gguf");

    fs::rename(path("m-Q4_K.gguf"), path("sha256-1234"))?;
    fs::remove_file(path("m-BF16.gguf"))?;
    assert_eq!([numbers(model)?, numbers(&format!("{model}/sha256-1234"))?], [[2.0], [1.0]]);
    fs::write(path("model.safetensors"), safetensors("w", 7))?;
    assert_eq!(numbers(model)?, [7.0]);
    Ok(())
}

#[cfg(feature = "hub")]
#[test]
fn only_the_chosen_file_is_downloaded_and_the_cache_then_serves() -> Outcome {
    use super::server::{Hub, ID};
    let (hub, files) = (Hub::start()?, published());
    let files = Vec::from_iter(files.iter().map(|(name, bytes)| (*name, &bytes[..])));
    hub.commit("main", &files);
    assert_eq!(numbers("owner/model:Q4_K_M")?, [2.0]);
    let is_download = |request: &&String| request.starts_with("GET") && request.ends_with(".gguf");
    assert_eq!(hub.state().requests.iter().filter(is_download).count(), 1);
    assert_chooses(ID)?;
    assert_says(numbers("owner/model/typo.gguf"), "has no typo.gguf. It has ");
    assert_says(Repository::open("owner/model/../up.gguf"), "is not a plain path");

    hub.commit("single", &[files[0], files[2], files[5]]);
    assert!(Repository::open_at(ID, "single")?.weights()?.path().ends_with("m-Q4_K.gguf"));
    assert_says(Repository::open_at("owner/model:Q8_0", "single"), "It has m-Q4_K.gguf");

    hub.set("HF_HUB_OFFLINE", "1");
    hub.state().requests.clear();
    assert_chooses(ID)?;
    assert!(hub.state().requests.is_empty());
    Ok(())
}
