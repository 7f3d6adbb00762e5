#[path = "../support/tokenizer_answers.rs"]
mod answers;

#[test]
fn published_tokenizers_give_the_tokens_of_auto_tokenizer() {
    answers::assert_all_match(&crate::support::reference("published_tokenizer"));
}
