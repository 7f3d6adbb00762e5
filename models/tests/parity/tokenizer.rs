#[path = "../support/tokenizer_answers.rs"]
mod answers;

#[test]
fn each_class_and_setting_gives_the_tokens_of_auto_tokenizer() {
    answers::assert_all_match(&crate::support::reference("tokenizer"));
}
