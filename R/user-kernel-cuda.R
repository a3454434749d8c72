# Rewrites the tokens of OpenCL C for NVRTC, where the headers in inst/kernels/user cannot do it.

scalar_pattern <- "(u?(char|short|int|long)|float|double)"

opencl_only_pattern <- paste0("^(", paste(
  sep = "|",
  "half(2|3|4|8|16)?", "image[123]d_[a-z_]*t", "sampler_t", "event_t",
  "(read|write)_image(f|i|ui|h)",
  paste0("(as_|convert_)?", scalar_pattern, "(8|16)"), "v(load|store)(8|16|a?_half[0-9a-z_]*)",
  paste0("convert_", scalar_pattern, "[0-9]*_(sat|rt[ezpn]|sat_rt[ezpn])"), "(add|sub|mad)_sat",
  "async_work_group_[a-z_]*copy", "wait_group_events", "vec_step"
), ")$")

cpp_keywords <- c(
  "alignas", "alignof", "and", "and_eq", "bitand", "bitor", "catch", "class", "compl", "constexpr",
  "decltype", "delete", "explicit", "export", "friend", "mutable", "namespace", "new", "noexcept",
  "not", "not_eq", "nullptr", "operator", "or", "or_eq", "protected", "public", "template", "this",
  "throw", "try", "typeid", "typename", "using", "virtual", "xor", "xor_eq"
)

cuda_words <- c(
  kernel = "", global = "", private = "", constant = "const", "__kernel" = "", "__global" = "",
  "__private" = "", "__constant" = "const", register = "", restrict = "__restrict__",
  setNames(paste0("gpubase_", cpp_keywords), cpp_keywords)
)

# Each rewriter reads the tokens as they were, and gives new text for some of them.
rewrite_for_cuda <- function(tokens) {
  refuse_on_cuda(tokens, grepl(opencl_only_pattern, tokens$text))
  rewriters <- list(plain_words, long_types, local_memory, literals, swizzles)
  for (text in lapply(rewriters, function(rewrite) rewrite(tokens))) {
    tokens$text[!is.na(text)] <- text[!is.na(text)]
  }
  tokens
}

refuse_on_cuda <- function(tokens, is_refused, what = "") {
  at <- which(is_refused)[1]
  if (!is.na(at)) {
    stop_gpubase(
      "compile", "Line ", tokens$line[[at]], " has `", tokens$text[[at]], "`", what, ", which is ",
      "not in the part of OpenCL C that runs on CUDA. See `?gpu_kernel`, or use an OpenCL device."
    )
  }
}

plain_words <- function(tokens) {
  text <- unname(cuda_words[tokens$text])
  # C++ allows one `const` in a run of words.
  is_const <- tokens$text %in% c("const", "constant", "__constant")
  run <- cumsum(!is_identifier(tokens$text) | c(0, diff(tokens$directive)) != 0)
  text[is_const][duplicated(run[is_const])] <- ""
  text
}

# `long` has 32 bits for NVRTC on Windows.
long_types <- function(tokens) {
  text <- tokens$text
  is_long <- text == "long"
  refuse_on_cuda(tokens, is_long & shifted(text, 1) %in% c("long", "double"), " before a type")
  has_suffix <- grepl("^(0[xX][[:xdigit:]]+|[0-9]+)([uU]?[lL]|[lL][uU])$", text)
  ifelse(is_long, "long long", ifelse(has_suffix, sub("[lL]", "LL", text), NA))
}

# A variable in local memory is `__shared__`, and a pointer to it is an ordinary one.
local_memory <- function(tokens) {
  text <- tokens$text
  at <- which(text %in% c("local", "__local"))
  is_outer <- nesting(text)[at] == 0
  macros <- Filter(function(body) identical(body[length(body)], "*"), macro_bodies(tokens))
  kinds <- rep("pointer", length(at))
  kinds[is_outer] <- vapply(at[is_outer], declared_kind, "", tokens, c("*", names(macros)))
  refuse_on_cuda(tokens[at, ], kinds == "apart", " apart from the variable that it belongs to")
  refuse_on_cuda(tokens[at, ], kinds == "mixed", " for both a pointer and a variable")
  replace(rep(NA, length(text)), at, ifelse(kinds == "pointer", "", "__shared__"))
}

# What the declaration around the token `at` declares.
declared_kind <- function(at, tokens, stars) {
  text <- tokens$text
  is_edge <- text %in% c(";", "{", "}", "") | tokens$directive != tokens$directive[[at]]
  start <- max(0, which(is_edge[seq_len(at)]))
  end <- at + which(is_edge[-seq_len(at)])[[1]]
  words <- text[between(at, end)]
  depth <- nesting(words, c("(", "["), c(")", "]"))
  declarator <- findInterval(seq_along(words), outer_commas(words))
  is_name_side <- ave(words == "=" & depth == 0, declarator, FUN = cumsum) == 0
  is_star <- words %in% stars & is_name_side & (depth == 0 | shifted(words, -1) == "(")
  is_pointer <- unique(declarator) %in% declarator[is_star]
  is_whole <- (text[[end]] == ";" || "[" %in% words) && !"typedef" %in% text[between(start, end)]
  if (any(is_pointer)) {
    if (all(is_pointer)) "pointer" else "mixed"
  } else {
    if (is_whole) "variable" else "apart"
  }
}

# `(int2)(a, b)` would be a cast of `b`, so it becomes `int2(a, b)`, and `(Pair){a, b}` likewise.
# Macros can hide the type or the comma, so either one is enough.
literals <- function(tokens) {
  text <- tokens$text
  partner <- partners(text)
  aliases <- type_aliases(tokens)
  before <- shifted(text, -1)
  is_macro_body <- shifted(text, -2) == "define" & nzchar(tokens$space)
  can_start <- !is_identifier(before) | before %in% c("return", "else") | is_macro_body
  opens <- which(text == "(" & can_start & !is.na(partner))
  is_literal <- vapply(opens, function(open) {
    after <- partner[[open]] + 1
    ends_macro <- is_macro_body[[open]] && tokens$directive[[after]] != tokens$directive[[open]]
    values <- text[between(after, max(after, partner[[after]], na.rm = TRUE))]
    type <- text[between(open, after - 1)]
    starts_literal(type, if (ends_macro) "(" else text[[after]], values[!ends_macro], aliases)
  }, NA)
  opens <- opens[is_literal]
  dropped <- c(opens, partner[opens], (opens + 1)[text[opens + 1] %in% c("struct", "union")])
  replace(rep(NA, length(text)), dropped, " ")
}

starts_literal <- function(type, bracket, values, aliases) {
  if (bracket != "(") {
    name <- setdiff_all(type, c("struct", "union"))
    return(bracket == "{" && length(name) == 1 && (length(type) == 2 || name %in% names(aliases)))
  }
  words <- words_reached(type, aliases)
  is_vector <- any(grepl(paste0("^", scalar_pattern, "[234]$"), words)) && !"sizeof" %in% words
  is_scalar <- all(grepl(paste0("^(", scalar_pattern, "|void|unsigned)$"), type))
  has_comma <- length(outer_commas(values)) > 0 || "__VA_ARGS__" %in% values
  !is_scalar && !"*" %in% type && (has_comma || (is_vector && length(type) == 1))
}

swizzles <- function(tokens) {
  text <- tokens$text
  halves <- c(lo = "0, 0, 1", hi = "1, 2, 3", even = "0, 0, 2", odd = "1, 1, 3")
  is_swizzle <- shifted(text, -1) %in% c(".", "->") & !text %in% member_names(text) &
    (grepl("^([xyzw]{2,4}|[sS][0-3]{2,4})$", text) | text %in% names(halves))
  is_assigned <- grepl("^((<<|>>|[-+*/%&|^])?=|\\+\\+|--)$", shifted(text, 1))
  refuse_on_cuda(tokens, is_swizzle & is_assigned, " on the left of an assignment")
  found <- text[is_swizzle]
  picks <- vapply(strsplit(chartr("xyzw", "0123", sub("^[sS]", "", found)), ""), toString, "")
  calls <- ifelse(found %in% names(halves), paste0("_half<", halves[found]), paste0("<", picks))
  replace(rep(NA, length(text)), is_swizzle, paste0("pick", calls, ">()"))
}

# The words inside the source's structs and unions.
member_names <- function(text) {
  text <- text[!is_in_attribute(text)]
  is_record <- function(by) shifted(text, by) %in% c("struct", "union")
  braces <- partners(text, "{", "}")
  opens <- which(text == "{" & !is.na(braces) & (is_record(-1) | is_record(-2)))
  text[unlist(lapply(opens, function(open) between(open, braces[[open]])))]
}
