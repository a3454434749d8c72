# Draws data, formulas and families as users write them. Only base packages are needed.

one_of <- function(choices, ...) {
  choices[[sample.int(length(choices), 1, ...)]]
}

happens <- function(chance) {
  runif(1) < chance
}

is_installed <- function(package) {
  requireNamespace(package, quietly = TRUE)
}

# Every value comes about equally often, so that few cells of an interaction are empty.
balanced <- function(values, rows) {
  sample(rep_len(values, rows))
}

# A plain data frame of predictors, with candidates for weights, offsets and clusters.
draw_predictors <- function(rows = sample(80:160, 1)) {
  data <- data.frame(
    x = rnorm(rows), z = runif(rows, 0.5, 4), big = rnorm(rows, 2000, 300),
    k = balanced(c(1L, 2L, 4L), rows), dummy = balanced(c(0, 1), rows),
    f = factor(balanced(c("b", "a", "c"), rows), c("b", "a", "c")),
    g = factor(balanced(c("no", "yes"), rows)),
    spare = factor(balanced(c("p", "q", "r"), rows), c("unused", "p", "q", "never", "r")),
    rank = ordered(balanced(c("low", "mid", "high"), rows), c("low", "mid", "high")),
    text = balanced(c("north", "South", "east end"), rows), flag = balanced(c(TRUE, FALSE), rows),
    day = as.Date("2020-01-01") + sample(0:700, rows, TRUE),
    wait = as.difftime(runif(rows, 1, 9), units = "hours"), `odd name` = rnorm(rows),
    exposure = runif(rows, 0.8, 1.25), times = sample(1:3, rows, TRUE),
    share = runif(rows, 0.3, 2), some = sample(0:3, rows, TRUE, c(1, 3, 3, 3)),
    site = balanced(1:12, rows), town = balanced(letters[1:9], rows),
    check.names = FALSE
  )
  data$twice <- 2 * data$x - 1
  data
}

# The ways to write each variable in a formula.
numeric_terms <- list(
  x = c(
    "x", "x", "I(x^2)", "I(x - mean(x))", "scale(x)", "poly(x, 2)", "poly(x, 2, raw = TRUE)",
    "splines::ns(x, 2)", "splines::bs(x, df = 4)", "pmax(x, 0)", "abs(x)", "I(x / sd(x))",
    "cbind(x, x^2)", "ifelse(x > 0, 1, 0)"
  ),
  z = c("z", "z", "log(z)", "sqrt(z)", "I(1 / z)", "scale(log(z))", "poly(z, 3)", "rank(z)"),
  big = c("big", "I(big / 1000)", "log(big)"), k = c("k", "log2(k)"), dummy = "dummy",
  day = c("day", "as.numeric(day)"), wait = "wait", `odd name` = "`odd name`"
)
factor_terms <- list(
  f = c("f", "f", "relevel(f, \"c\")", "C(f, sum)", "I(f == \"a\")", "as.character(f)"),
  g = c("g", "g", "as.integer(g)"), spare = "spare", rank = c("rank", "as.integer(rank)"),
  text = c("text", "factor(text)"), flag = c("flag", "I(!flag)"),
  k = c("factor(k)", "as.factor(k)", "ordered(k)", "relevel(factor(k), \"4\")"),
  z = c("cut(z, c(0, 1.5, 3, 5))", "I(z > 2)", "factor(z > median(z))")
)

# The right-hand side of a formula, as text.
draw_terms <- function(most = 3, can_alias = TRUE, can_offset = TRUE) {
  kinds <- c(numeric_terms, factor_terms)
  kinds <- kinds[sample(length(kinds))]
  kinds <- kinds[!duplicated(names(kinds))][seq_len(sample(most, 1))]
  parts <- vapply(kinds, one_of, "")
  if (length(parts) > 1 && happens(0.5)) {
    shape <- one_of(c("%s * %s", "%s * %s", "%s:%s", "%s / %s", "(%s + %s)^2", "%2$s + %s:%2$s"))
    parts <- c(sprintf(shape, parts[[1]], parts[[2]]), parts[-(1:2)])
  }
  paste(collapse = " + ", c(
    if (happens(0.15)) "0", parts, if (can_alias && happens(0.12)) c("x", "twice"),
    if (can_offset && happens(0.15)) "offset(log(exposure))"
  ))
}

# Calls of families, with the kind of response that each takes.
family_calls <- list(
  real = c("gaussian", "gaussian", "\"gaussian\"", "quasi()"),
  positive = c(
    "gaussian(\"log\")", "gaussian(\"inverse\")", "Gamma", "Gamma(\"log\")", "Gamma(\"identity\")",
    "inverse.gaussian", "inverse.gaussian(\"log\")", "quasi(\"log\", \"mu^2\")",
    "quasi(power(1 / 3), \"mu\")"
  ),
  count = c(
    "poisson", "poisson", "poisson(\"sqrt\")", "poisson(\"identity\")", "quasipoisson",
    "MASS::negative.binomial(3)"
  ),
  binary = c(
    "binomial", "binomial", "binomial(\"probit\")", "binomial(\"cloglog\")",
    "binomial(\"cauchit\")", "binomial(\"log\")", "quasibinomial"
  )
)

draw_family <- function(kinds = names(family_calls)) {
  kind <- one_of(kinds)
  calls <- family_calls[[kind]]
  if (!is_installed("MASS")) calls <- calls[!startsWith(calls, "MASS")]
  list(kind = kind, call = one_of(calls))
}

# Adds the response `y`. Its mean moves little, so that every link has a maximum inside its range.
# With a `strength` above 3 it goes to the ends of its own range.
with_response <- function(data, kind, strength = 1) {
  rows <- nrow(data)
  signal <- tanh(0.4 * data$x + 0.3 * (data$f == "a") - 0.2 * (data$z - 2) + 0.2 * data$flag)
  signal <- strength * signal
  chance <- pmin(pmax(0.4 + 0.15 * signal, 0), 1)
  data$y <- switch(kind,
    real = 1 + 2 * signal + rnorm(rows),
    positive = rgamma(rows, 12, 12 / pmax(3 + signal, 0.1)),
    count = rnbinom(rows, 15, mu = pmax(7 + 2 * signal, 0.05)),
    binary = rbinom(rows, 1, chance)
  )
  if (kind == "binary") {
    data$trials <- sample(2:9, rows, TRUE)
    data$hits <- rbinom(rows, data$trials, chance)
    data$answer <- factor(c("no", "yes")[data$y + 1])
  }
  data
}

# The left-hand side of a formula, as text.
draw_response <- function(kind) {
  one_of(switch(kind,
    real = c("y", "y", "y", "I(y * 1000)", "scale(y)", "I(y > 1)", "cbind(y)"),
    positive = c("y", "y", "y", "sqrt(y)", "I(y / 10)"),
    count = c("y", "y", "y", "as.integer(y)", "I(y + 1)"),
    binary = c("y", "y", "answer", "y == 1", "cbind(hits, trials - hits)")
  ))
}

with_missing_values <- function(data) {
  for (name in sample(c("y", "x", "z", "f", "g", "text", "flag", "k", "share"), 3)) {
    data[[name]][sample(nrow(data), 2)] <- NA
  }
  data
}

# Code that turns the plain frame `data` into one as a user might hold it.
draw_holder <- function() {
  one_of(c(
    "data", "data", "data", "as.list(data)", "list2env(data)",
    "`row.names<-`(data, paste0(\"case\", rev(seq_len(nrow(data)))))",
    "within(data, attr(x, \"label\") <- \"A label\")",
    if (is_installed("tibble")) "tibble::as_tibble(data)",
    if (is_installed("data.table")) "data.table::as.data.table(data)",
    if (is_installed("haven")) "within(data, dummy <- haven::labelled(dummy, c(no = 0, yes = 1)))"
  ))
}
