# Drops the branches of `#if` that are surely not compiled, so that they cannot mislead the reading
# of a signature. A condition that only the compiler can judge keeps all its branches.
without_dead_branches <- function(tokens, has_doubles) {
  # For each open `#if`: whether its current branch is taken, and whether an earlier one was.
  taken <- earlier <- logical()
  defined <- character()
  is_dead <- logical(nrow(tokens))
  for (rows in split(seq_len(nrow(tokens)), cumsum(c(0, diff(tokens$directive) != 0)))) {
    words <- if (tokens$directive[[rows[[1]]]] > 0) tokens$text[rows[-1]]
    keyword <- c(words, "")[[1]]
    if (keyword %in% c("if", "ifdef", "ifndef")) {
      taken <- c(judge_condition(words, defined, has_doubles), taken)
      earlier <- c(FALSE, earlier)
    } else if (keyword %in% c("elif", "else")) {
      earlier[1] <- earlier[1] | taken[1]
      taken[1] <- !earlier[1] & judge_condition(words, defined, has_doubles)
    } else if (keyword == "endif") {
      taken <- taken[-1]
      earlier <- earlier[-1]
    } else if (isFALSE(all(taken))) {
      is_dead[rows] <- TRUE
    } else if (keyword %in% c("define", "undef")) {
      defined <- c(setdiff(defined, words[2]), words[2][keyword == "define" & !anyNA(taken)])
    }
  }
  # Only the line breaks stay, and the empty last token.
  is_dead <- is_dead & nzchar(tokens$text)
  kept_with <- cumsum(!is_dead) + is_dead
  breaks <- ifelse(is_dead, gsub("[^\n]", "", paste0(tokens$space, tokens$text)), tokens$space)
  alive <- tokens[!is_dead, ]
  alive$space <- vapply(split(breaks, kept_with), paste, "", collapse = "")
  alive
}

judge_condition <- function(words, defined, has_doubles) {
  is_defined <- function(name) if (name == "cl_khr_fp64") has_doubles else name %in% defined || NA
  name <- words[[length(words) - (words[[length(words)]] == ")")]]
  switch(paste(setdiff_all(words, c("(", ")", if (is_identifier(name)) name)), collapse = " "),
    "if 0" = ,
    "elif 0" = FALSE,
    "if 1" = ,
    "elif 1" = TRUE,
    "ifdef" = ,
    "if defined" = ,
    "elif defined" = is_defined(name),
    "ifndef" = ,
    "if ! defined" = !is_defined(name),
    words[[1]] == "else" || NA
  )
}
