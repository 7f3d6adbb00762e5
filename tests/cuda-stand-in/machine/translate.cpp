#include "translate.h"

#include <cctype>

namespace {

constexpr size_t nowhere = std::string::npos;

bool is_word_character(char c) { return isalnum(static_cast<unsigned char>(c)) || c == '_'; }

size_t find_word(const std::string& text, std::string_view word, size_t from = 0) {
    for (size_t at = text.find(word, from); at != nowhere; at = text.find(word, at + 1))
        if ((at == 0 || !is_word_character(text[at - 1])) && !is_word_character(text[at + word.size()])) return at;
    return nowhere;
}

// Keeps the lines where they were.
void blank_out(std::string& text, size_t begin, size_t end) {
    for (size_t at = begin; at < end; at++)
        if (text[at] != '\n') text[at] = ' ';
}

bool remove_word(std::string& text, std::string_view word, size_t begin, size_t end) {
    size_t at = find_word(text, word, begin);
    if (at < end) blank_out(text, at, at + word.size());
    return at < end;
}

size_t declaration_start(const std::string& text, size_t inside) { return text.find_last_of(";{}", inside) + 1; }

size_t closing_parenthesis(const std::string& text, size_t opening) {
    size_t at = opening;
    for (int depth = 0; at < text.size(); at++)
        if ((depth += (text[at] == '(') - (text[at] == ')')) == 0) break;
    return at;
}

std::string word_before(const std::string& text, size_t at) {
    size_t end = text.find_last_not_of(" \t\n", at - 1) + 1, begin = end;
    while (begin > 0 && is_word_character(text[begin - 1])) begin--;
    return text.substr(begin, end - begin);
}

// Turns `extern __shared__ T name[];` into a pointer to the dynamic shared memory. The prelude defines any other
// __shared__ as static, which must not be said twice.
void translate_shared(std::string& text) {
    for (size_t at = 0; (at = find_word(text, "__shared__", at)) != nowhere; at++) {
        size_t start = declaration_start(text, at), end = text.find(';', at), bracket = text.find('[', at);
        if (end == nowhere) return;
        remove_word(text, "static", start, end);
        if (bracket > end || !remove_word(text, "extern", start, end)) continue;
        remove_word(text, "__shared__", start, end);
        std::string name = word_before(text, bracket);
        size_t name_start = text.rfind(name, bracket);
        text.replace(name_start, end - name_start,
                     "* const " + name + " = (decltype(" + name + "))__stand_in_dynamic_shared");
    }
}

// Removes __launch_bounds__ from the declaration that begins at `start`, and returns its arguments.
std::string take_launch_bounds(std::string& text, size_t start) {
    size_t at = find_word(text, "__launch_bounds__", start), opening = text.find('(', at);
    if (opening >= text.find_first_of(";{", start)) return "";
    size_t closing = closing_parenthesis(text, opening);
    if (closing == text.size()) return "";
    std::string bounds = text.substr(opening + 1, closing - opening - 1);
    blank_out(text, at, closing + 1);
    return bounds;
}

std::string describe_kernels(std::string& text) {
    std::string descriptions;
    unsigned count = 0;
    for (size_t at = 0; (at = find_word(text, "__global__", at)) != nowhere; at++) {
        size_t start = declaration_start(text, at);
        std::string bounds = take_launch_bounds(text, start);
        size_t parameters = text.find('(', at), end = text.find_first_of(";{", at);
        bool is_template = find_word(text.substr(start, at - start), "template") != nowhere;
        if (end == nowhere || parameters > end || text[end] == ';' || is_template) continue;
        descriptions += "__stand_in_export_kernel(" + word_before(text, parameters) + ", " + bounds + ")\n";
        count++;
    }
    return descriptions + "__stand_in_export_module(" + std::to_string(count) + ")\n";
}

}  // namespace

std::string translate(std::string text) {
    translate_shared(text);
    std::string descriptions = describe_kernels(text);
    return text + "\n" + descriptions;
}
