#include "ptx.h"

#include <algorithm>
#include <charconv>

namespace sim {
namespace {

size_t to_number(std::string_view digits) {
  size_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

// Splits PTX into words and brackets, and drops the rest of its punctuation and its comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { next(); }

  // Both are empty at the end of the text.
  std::string_view peek() const { return ahead_; }
  std::string_view next() {
    std::string_view token = ahead_;
    for (skip_separators(); rest_.substr(0, 2) == "//"; skip_separators()) take(rest_.find('\n'));
    size_t size = 0;
    while (size < rest_.size() && !is_separator(rest_[size]) && !is_bracket(rest_[size])) size++;
    ahead_ = take(std::max<size_t>(size, 1));
    return token;
  }

  bool accept(std::string_view token) { return peek() == token && !next().empty(); }
  bool done() const { return ahead_.empty(); }

 private:
  static bool is_separator(char c) { return c <= ' ' || c == ',' || c == ';' || c == '+'; }
  static bool is_bracket(char c) { return c == '(' || c == ')' || c == '[' || c == ']' || c == '{' || c == '}'; }

  void skip_separators() {
    while (!rest_.empty() && is_separator(rest_.front())) rest_.remove_prefix(1);
  }

  std::string_view take(size_t size) {
    std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_, ahead_;
};

// Sizes in bytes, by name.
using Variables = std::map<std::string_view, size_t>;

// Reads what follows .param or .shared, such as `.align 8 .b8 name[24]`.
Variables::value_type parse_variable(Tokens& tokens) {
  if (tokens.accept(".align")) tokens.next();
  std::string_view type = tokens.next();
  size_t size = type.size() > 2 ? to_number(type.substr(2)) / 8 : 0;
  std::string_view name = tokens.next();
  if (tokens.accept("[")) {
    size *= to_number(tokens.next());  // the `[]` of dynamic shared memory counts as 0
    tokens.accept("]");
  }
  return {name, size};
}

// Reads from after the name of an entry to the end of its body. nvcc declares a shared variable in
// the body that uses it, or at module scope if several do.
bool parse_entry(Tokens& tokens, Variables module_shared, PtxEntry& entry) {
  if (!tokens.accept("(")) return false;
  while (tokens.accept(".param")) entry.parameter_sizes.push_back(parse_variable(tokens).second);
  if (!tokens.accept(")")) return false;
  while (!tokens.done() && !tokens.accept("{")) {
    if (tokens.next() == ".maxntid") entry.max_threads = to_number(tokens.next());
  }
  for (int depth = 1; !tokens.done();) {
    std::string_view token = tokens.next();
    if (token == "{") depth++;
    if (token == "}" && --depth == 0) return true;
    if (token == ".shared") entry.static_shared_size += parse_variable(tokens).second;
    if (auto used = module_shared.extract(token)) entry.static_shared_size += used.mapped();
  }
  return false;
}

}  // namespace

Ptx parse_ptx(std::string_view text) {
  Ptx ptx;
  Tokens tokens(text);
  if (!tokens.accept(".version")) {
    ptx.error = "the text does not start with .version";
    return ptx;
  }
  std::string_view version = tokens.next();
  ptx.version = to_number(version) * 10 + to_number(version.substr(version.find('.') + 1));

  Variables shared;
  while (!tokens.done() && ptx.error.empty()) {
    std::string_view token = tokens.next();
    if (token == ".shared") shared.insert(parse_variable(tokens));
    if (token != ".entry") continue;
    std::string name(tokens.next());
    if (!parse_entry(tokens, shared, ptx.entries[name])) ptx.error = "syntax error in entry " + name;
  }
  return ptx;
}

}  // namespace sim
