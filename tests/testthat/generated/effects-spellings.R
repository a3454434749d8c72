# Draws ways to write a variable in a formula. A spelling has the `text` that a user writes, and a
# `plain` text for the same columns in which no row depends on another. Its `kind` is "slope" or
# "levels" if an effect is owed, "step" if it may be refused, and "none" if it must be.

exactly <- function(x) {
  deparse1(unname(x), control = "digits17")
}

spelling <- function(kind, text, plain = text) {
  list(kind = kind, text = text, plain = plain)
}

# `outer` and `plain` have a dot for the `inner` spelling.
wrapped <- function(inner, outer, plain = outer, kind = inner$kind) {
  fill <- function(form, part) gsub("(?<![\\w.])[.](?![\\w.])", part, form, perl = TRUE)
  spelling(kind, fill(outer, inner$text), fill(plain, inner$plain))
}

values_of <- function(inner, data) {
  as.vector(eval(str2lang(inner$plain), data))
}

# `form` has a %s for a constant, or for a statistic of the column.
with_number <- function(inner, data, form, statistics, kind = inner$kind) {
  statistic <- one_of(statistics)
  number <- exactly(eval(str2lang(statistic), list(. = values_of(inner, data))))
  written <- if (happens(0.7)) statistic else number
  wrapped(inner, sprintf(form, written), sprintf(form, number), kind)
}

centres <- c("mean(., na.rm = TRUE)", "median(., na.rm = TRUE)", "quantile(., 0.3, na.rm = TRUE)")
ends <- c("min(., na.rm = TRUE)", "max(., na.rm = TRUE)", "na.omit(.)[1]")
spreads <- c("sd(., na.rm = TRUE)", "diff(range(., na.rm = TRUE))", "IQR(., na.rm = TRUE)")

draw_smooth <- function(inner, data) {
  values <- values_of(inner, data)
  standard <- sprintf(
    "((. - %s) / %s)", exactly(mean(values, na.rm = TRUE)), exactly(sd(values, na.rm = TRUE))
  )
  is_positive <- min(values, na.rm = TRUE) > 0.3
  switch(one_of(c("shift", "shift", "scaling", "scale", "curve", if (is_positive) "root")),
    shift = with_number(inner, data, "(. - %s)", c(centres, ends)),
    scaling = with_number(inner, data, "(. / %s)", spreads),
    scale = wrapped(inner, one_of(c("scale(.)", "c(scale(.))", "scale(., TRUE)[, 1]")), standard),
    curve = wrapped(wrapped(inner, standard), one_of(c("atan(.)", "plogis(.)", "own_curve(.)"))),
    root = wrapped(inner, one_of(c("log(.)", "log(., 2)", "sqrt(.)", "(1 / .)", "(.^1.5)")))
  )
}

own_curve <- function(u) u + sin(u) / 2
own_centring <- function(u) u - mean(u, na.rm = TRUE)
own_step <- function(u, at) as.numeric(u > at)

# A knot is no observed value, so that the reference needs no convention for a corner.
with_knot <- function(inner, data, forms, kind = "slope") {
  values <- sort(unique(values_of(inner, data)))
  knot <- mean(values[length(values) %/% 2 + 0:1])
  wrapped(inner, gsub("%s", exactly(knot), one_of(forms)), kind = kind)
}

draw_number <- function(name, data) {
  inner <- spelling("slope", name)
  if (is.object(values <- eval(str2lang(name), data)) || is.integer(values) && happens(0.2)) {
    if (happens(0.3)) {
      return(inner)
    }
    inner <- wrapped(inner, "as.numeric(.)")
  }
  for (turn in seq_len(one_of(c(0, 1, 1, 2)))) inner <- draw_smooth(inner, data)
  has_many <- length(unique(values)) > 20
  whole <- wrapped(inner, if (inner$text == name) "." else "I(.)")
  shapes <- c("basis", "hinge", "step", "step", "jump", "rows")
  switch(one_of(c(rep("whole", 5), if (has_many) shapes)),
    whole = whole,
    basis = if (anyNA(values)) whole else wrapped(inner, one_of(c(
      "poly(c(.), 2)", "splines::ns(., 2)", "splines::bs(., df = 4)", "(I(.) + I((.)^2))",
      "cbind(., (.)^2)"
    ))),
    hinge = with_knot(inner, data, c(
      "pmax(., %s)", "abs(. - %s)", "ifelse(. > %s, . - %s, 0)", "I((. > %s) * (. - %s))"
    )),
    step = with_number(inner, data, kind = "step", statistics = centres, form = one_of(c(
      "I(. > %s)", "factor(. > %s)", "ifelse(. > %s, 1, 0)", "cut(., c(-Inf, %s, Inf))",
      "own_step(., %s)", "findInterval(., %s)"
    ))),
    jump = with_knot(inner, data, c("(I(.) + I(. > %s))", "I(. + 3 * (. > %s))"), "none"),
    rows = draw_across_rows(inner)
  )
}

# The reference never changes such a variable, so it needs no plain text.
draw_across_rows <- function(inner) {
  wrapped(inner, kind = "none", one_of(c(
    "rank(.)", "cumsum(!is.na(.) & . > median(., na.rm = TRUE))", "c(NA, head(., -1))", "rev(.)",
    "I(c(.) - ave(c(.), town))", "own_centring(.)", "c(0, diff(c(.)))", "ecdf(.)(.)"
  )))
}

draw_levels <- function(name, data) {
  values <- eval(str2lang(name), data)
  levels <- as.character(sort(unique(values)))
  forms <- c(
    if (!is.numeric(values) || length(levels) == 2) c(".", ".", "."), "factor(.)", "as.factor(.)",
    "ordered(.)", "base::factor(.)", "as.character(.)", "interaction(., drop = TRUE)",
    sprintf("relevel(factor(., ordered = FALSE), %s)", deparse(levels[[2]])),
    sprintf("factor(., %s)", deparse1(rev(levels))), "C(factor(.), sum)"
  )
  inner <- spelling("levels", name)
  if (happens(0.85)) {
    return(wrapped(inner, one_of(forms)))
  }
  labels <- deparse1(LETTERS[seq_along(levels)])
  wrapped(
    inner, sprintf("factor(., labels = %s)", labels),
    sprintf("factor(., %s, %s)", deparse1(levels), labels)
  )
}

numbers <- c("x", "x", "z", "z", "big", "k", "day", "wait", "`odd name`")
categories <- c("f", "g", "spare", "rank", "text", "flag", "dummy", "k", "k")

draw_spelling <- function(name, data, is_number) {
  c(if (is_number) draw_number(name, data) else draw_levels(name, data), name = name)
}

draw_spellings <- function(data) {
  names <- c(numbers, categories)
  picks <- sample(length(names))
  picks <- picks[!duplicated(names[picks])][seq_len(sample(3, 1))]
  lapply(picks, function(k) draw_spelling(names[[k]], data, k <= length(numbers)))
}

# Another spelling of the same columns, if a model has an intercept and all lower terms.
respelled <- function(part, data) {
  if (part$kind == "levels") {
    return(draw_spelling(part$name, data, FALSE))
  }
  if (!startsWith(part$text, "I(") && !part$text %in% c("x", "z", "big") || part$kind != "slope") {
    return(part)
  }
  shifted <- with_number(part, data, "(. - %s)", centres)
  c(with_number(shifted, data, "I(. / %s)", spreads), name = part$name)
}
