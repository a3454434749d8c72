# OpenCL C as tokens. Pasting `text` and `space` together gives the source back, so a rewritten
# source keeps its line numbers.

token_pattern <- paste(
  sep = "|",
  space = r"{\s|\\\r?\n|/\*[\s\S]*?\*/|//(?:\\\r?\n|[^\n])*+}",
  string = r"{"(?:\\[\s\S]|[^"\\\n])*+"|'(?:\\[\s\S]|[^'\\\n])*+'}",
  number = r"{\.?[0-9](?:[eEpP][+-]|[\w.])*+}",
  name = r"{(?:[\w$]|[^\x00-\x7F])+}",
  operator = r"{(?:<<|>>|[-+*/%&|^=!<>])=|\+\+|--|->|##|[\s\S]}"
)

# A row for each token: its `text`, the `space` and comments before it, its `line`, and the number
# of the `directive` that it is in, or 0. The last token is empty.
tokenise <- function(source) {
  pieces <- c(regmatches(source, gregexpr(token_pattern, source, perl = TRUE))[[1]], "")
  is_token <- !grepl(r"{^(\s|\\\s|/[*/])}", pieces, perl = TRUE)
  following <- cumsum(is_token) + !is_token
  spaces <- split(pieces[!is_token], factor(following[!is_token], seq_len(sum(is_token))))
  breaks <- nchar(pieces) - nchar(gsub("\n", "", pieces, fixed = TRUE))
  text <- pieces[is_token]
  joined_line <- cumsum(pieces == "\n")[is_token] + 1L
  starts_with <- text[match(joined_line, joined_line)]
  data.frame(
    text = text, space = vapply(spaces, paste, "", collapse = "", USE.NAMES = FALSE),
    line = (cumsum(breaks) - breaks)[is_token] + 1L,
    directive = ifelse(starts_with == "#" & nzchar(text), joined_line, 0L)
  )
}

untokenise <- function(tokens) {
  paste0(tokens$space, tokens$text, collapse = "")
}

is_identifier <- function(text) {
  grepl("^[A-Za-z_]", text)
}

# The text `by` places later.
shifted <- function(text, by) {
  at <- seq_along(text) + by
  c(text, "")[replace(at, at < 1 | at > length(text), length(text) + 1)]
}

# Brackets count as inside themselves.
nesting <- function(text, open = "(", close = ")") {
  cumsum(text %in% open) - cumsum(text %in% close) + text %in% close
}

# For each bracket, the position of the other one of its pair, or NA.
partners <- function(text, open = "(", close = ")") {
  found <- rep(NA_integer_, length(text))
  unclosed <- integer()
  for (at in which(text %in% c(open, close))) {
    if (text[[at]] == open) {
      unclosed <- c(at, unclosed)
    } else if (length(unclosed) > 0) {
      found[c(at, unclosed[[1]])] <- c(unclosed[[1]], at)
      unclosed <- unclosed[-1]
    }
  }
  found
}

between <- function(first, last) {
  first + seq_len(max(last - first - 1, 0))
}

# The positions of the commas that are in no bracket.
outer_commas <- function(text) {
  which(text == "," & nesting(text, c("(", "[", "{"), c(")", "]", "}")) == 0)
}

is_in_attribute <- function(text) {
  starts <- which(text == "__attribute__")
  ends <- pmax(starts, partners(text)[starts + 1], na.rm = TRUE)
  seq_along(text) %in% unlist(Map(`:`, starts, ends))
}

# The body of each macro, by its name.
macro_bodies <- function(tokens) {
  directives <- split(tokens$text, tokens$directive)
  defines <- Filter(function(x) length(x) > 2 && all(x[1:2] == c("#", "define")), directives)
  setNames(lapply(defines, `[`, -(1:3)), vapply(defines, `[[`, "", 3))
}

# The words that each macro and typedef stands for. A name may have several entries.
type_aliases <- function(tokens) {
  text <- tokens$text[tokens$directive == 0]
  text <- text[!is_in_attribute(text)]
  depth <- nesting(text, "{", "}")
  typedefs <- lapply(which(text == "typedef"), function(at) {
    text[between(at, at + match(TRUE, (text == ";" & depth == depth[[at]])[-seq_len(at)], 1))]
  })
  typedefs <- typedefs[lengths(typedefs) > 1]
  names <- vapply(typedefs, function(x) x[[length(x)]], "")
  c(macro_bodies(tokens), setNames(lapply(typedefs, function(x) x[-length(x)]), names))
}

# A name with several meanings, as under `#if`, stays as it is.
expand_aliases <- function(words, aliases) {
  as.character(unlist(lapply(words, function(word) {
    is_own <- names(aliases) == word
    meanings <- unique(aliases[is_own])
    if (length(meanings) == 1) expand_aliases(meanings[[1]], aliases[!is_own]) else word
  })))
}
