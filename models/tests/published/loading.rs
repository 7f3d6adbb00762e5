//! Fetching from the Hub itself.

use dimwise::Result;
use dimwise_models::Repository;

#[test]
fn a_model_is_fetched_by_its_branch_and_by_its_commit() -> Result<()> {
    const ID: &str = "sentence-transformers/all-MiniLM-L6-v2";
    let repository = Repository::open(ID)?;
    assert_eq!(repository.config("1_Pooling/config.json")?.size("word_embedding_dimension", None)?, 384);
    assert_eq!(repository.find("absent.json")?, None);
    let weights = repository.weights()?;
    assert_eq!(weights.shape("embeddings.word_embeddings.weight")?, [30522, 384]);

    let commit = weights.path().parent().and_then(|folder| folder.file_name()?.to_str()).unwrap();
    assert_eq!(Repository::open_at(ID, commit)?.weights()?.path(), weights.path());
    Ok(())
}
