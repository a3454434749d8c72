# Posteriors with and without group terms. A case draws data and a formula, and samples a few draws,
# since only structure is compared. The references are the draws' own names, and lme4's parsing.

source("multilevel-data.R")

quick_cases <- 150

draw_bar <- function() {
  list(
    slopes = pick(
      "1", "1", "1", "x", "0 + x", "x + w", "x - 1", "f", "0 + f", "s", "flag", "x * flag", "x:f",
      "log(w)", "scale(x)", "poly(w, 2)", "factor(k)", "o", "I(x^2) + f"
    ),
    bar = pick("|", "|", "||"), by = pick("g", "g", "g", "h", "g:h", "g/h", "h/g", "g:h:flag")
  )
}

draw_case <- function() {
  bars <- replicate(pick(0, 1, 1, 1, 1, 2), draw_bar(), simplify = FALSE)
  # Two terms for one factor could have the same parameters.
  if (length(bars) == 2) bars[[2]]$by <- "k"
  kinds <- c(g = sample(names(id_makers), 1), h = sample(names(id_makers), 1))
  family <- pick("gaussian", "poisson", "binomial")
  fixed <- pick("1", "x", "x + f", "0 + s + x", "poly(w, 2)", "x * flag", "x + offset(log(w))")
  rows <- draw_rows(family)
  for (name in names(kinds)[kinds == "logical"]) rows[[name]] <- pmin(rows[[name]], 2)
  written <- vapply(bars, function(bar) sprintf("(%s %s %s)", bar$slopes, bar$bar, bar$by), "")
  list(
    formula = as.formula(paste("y ~", paste(sample(c(fixed, written)), collapse = " + "))),
    fixed = as.formula(paste("y ~", fixed)), bars = bars, kinds = kinds, family = family,
    rows = rows, holder = pick("data.frame", "data.frame", "tibble", "data.table")
  )
}

# The sets of factors that a term's right side stands for, in the order of lme4's names.
factor_sets <- function(by) {
  parts <- strsplit(by, "[/:]")[[1]]
  if (grepl("/", by)) list(rev(parts), parts[[1]]) else list(parts)
}

# What each term should be, from the plain numbers that the ids stand for.
expected_terms <- function(case, rows) {
  do.call(c, lapply(case$bars, function(bar) {
    z <- model.matrix(as.formula(paste("~", bar$slopes)), case$rows)[rownames(rows), , drop = FALSE]
    lapply(factor_sets(bar$by), function(set) {
      list(
        name = paste(set, collapse = ":"), z = z, is_correlated = bar$bar == "|",
        level = interaction(rows[set], drop = TRUE, lex.order = TRUE)
      )
    })
  }))
}

column_names <- function(names) {
  sub("^\\(Intercept\\)$", "Intercept", names)
}

covariance_names <- function(name, columns, is_correlated) {
  columns <- column_names(columns)
  pairs <- if (is_correlated && length(columns) > 1) combn(columns, 2, paste, collapse = "__")
  c(sprintf("sd_%s__%s", name, columns), sprintf("cor_%s__%s", name, pairs))
}

unless <- function(is_right, ...) {
  if (!isTRUE(is_right)) paste(...)
}

differs <- function(got, expected, what) {
  verdict <- all.equal(unname(got), unname(expected), tolerance = 1e-8)
  unless(verdict, what, "-", toString(verdict))
}

# The mean effects of one column, a value for each level.
level_means <- function(fit, name, column) {
  means <- colMeans(as.matrix(fit))
  is_own <- startsWith(names(means), paste0("r_", name, "[")) &
    endsWith(names(means), paste0(",", column_names(column), "]"))
  means[is_own]
}

check_parameters <- function(fit, terms) {
  names <- colnames(as.matrix(fit))
  got <- grep("^(sd|cor)_", names, value = TRUE)
  expected <- unlist(lapply(terms, function(term) {
    covariance_names(term$name, colnames(term$z), term$is_correlated)
  }))
  counts <- vapply(terms, function(term) nlevels(term$level) * ncol(term$z), 0)
  c(
    unless(setequal(got, expected), "It has", toString(got), "and not", toString(expected)),
    unless(sum(grepl("^r_.*]$", names)) == sum(counts), "The levels lack names of their own.")
  )
}

check_fitted <- function(fit, case, rows, terms) {
  frame <- model.frame(case$fixed, case$rows)[rownames(rows), , drop = FALSE]
  x <- model.matrix(case$fixed, case$rows)[rownames(rows), , drop = FALSE]
  expected <- drop(x %*% colMeans(as.matrix(fit))[colnames(x)])
  if (!is.null(model.offset(frame))) expected <- expected + model.offset(frame)
  for (term in terms) {
    for (column in colnames(term$z)) {
      expected <- expected + level_means(fit, term$name, column)[term$level] * term$z[, column]
    }
  }
  differs(predict(fit), expected, "The fit's predictors are not the sum of its terms")
}

# lme4 splits `||` by term and not by column, cannot read `(1 || g)`, and merges values that print
# alike.
check_with_lme4 <- function(fit, case, data) {
  is_double_bar <- vapply(case$bars, function(bar) bar$bar == "||", NA)
  is_numeric <- vapply(case$bars, function(bar) !grepl("\\b[1fsok]$|flag|\\(", bar$slopes), NA)
  is_comparable <- length(case$bars) > 0 && all(!is_double_bar | is_numeric) &&
    all(case$kinds %in% kinds_for_lme4)
  if (!is_comparable || !has_package("lme4")) {
    return(NULL)
  }
  control <- lme4::lmerControl(
    check.nobs.vs.nRE = "ignore", check.nobs.vs.nlev = "ignore", check.scaleX = "ignore"
  )
  theirs <- suppressMessages(lme4::lFormula(case$formula, data, control = control))$reTrms
  expected <- unlist(Map(covariance_names, names(theirs$cnms), theirs$cnms, TRUE))
  got <- grep("^(sd|cor)_", colnames(as.matrix(fit)), value = TRUE)
  levels <- lapply(lme4::ranef(fit), rownames)[names(theirs$flist)]
  # lme4 writes some whole numbers with an exponent.
  spelled <- function(labels) gsub("e+05", "00000", labels, fixed = TRUE)
  c(
    unless(setequal(got, expected), "It has", toString(got), "and lme4", toString(expected)),
    unlist(Map(levels, theirs$flist, f = function(ours, factor) {
      differs(spelled(ours), spelled(levels(factor)), "The levels are not lme4's")
    }))
  )
}

refusal_or <- function(value) {
  tryCatch(value, gpubase_error = function(error) NULL)
}

check_own_rows <- function(fit, case, data) {
  expected <- unname(predict(fit))
  some <- sample(nrow(data), pick(1, 3, nrow(data)))
  with_gap <- data
  with_gap$x[[1]] <- NA
  kept <- if ("x" %in% all.vars(case$formula)) -1 else TRUE
  c(
    differs(predict(fit, data, type = "response"), fitted(fit), "Its own rows"),
    differs(predict(fit, data[some, ]), expected[some], "Some of its own rows"),
    differs(predict(fit, droplevels(data[some, ])), expected[some], "Rows without unused levels"),
    differs(predict(fit, with_gap, na.action = na.omit), expected[kept], "Rows with an NA")
  )
}

# An equivalent type must be matched. Any other may be refused.
check_other_types <- function(fit, case, data) {
  expected <- predict(fit)
  forms <- other_forms(data$g, case$kinds[["g"]])
  faults <- lapply(names(forms), function(form) {
    data$g <- forms[[form]]
    got <- if (endsWith(form, "?")) refusal_or(predict(fit, data)) else predict(fit, data)
    if (!is.null(got)) differs(got, expected, paste("With g as", form))
  })
  variable <- pick("x", "flag", "f", "s")
  data[[variable]] <- pick(as.character, factor)(data[[variable]])
  got <- refusal_or(suppressWarnings(predict(fit, data)))
  c(unlist(faults), if (!is.null(got)) differs(got, expected, paste("With", variable, "as text")))
}

# A new level is drawn afresh by each call, and a known one is not.
check_new_level <- function(fit, case, rows) {
  if (!"g" %in% all.vars(case$formula) || case$kinds[["g"]] == "logical") {
    return(NULL)
  }
  rows <- rows[rep(which(rows$flag & rows$f == "q")[[1]], 3), ]
  rows$g[2:3] <- id_count
  new <- with_ids(rows, case$kinds)
  first <- unname(predict(fit, new))
  second <- unname(predict(fit, new))
  c(
    differs(first[[1]], second[[1]], "A known level is drawn anew"),
    differs(first[[2]], first[[3]], "Two rows of one new level"),
    unless(first[[2]] != second[[2]], "A new level is taken for a known one.")
  )
}

check_later_changes <- function(fit, data) {
  results <- function(fit) list(fitted(fit), residuals(fit), simulate(fit, seed = 1))
  before <- results(fit)
  reopened <- results(unserialize(serialize(fit, NULL)))
  if (inherits(data, "data.table")) {
    data.table::setorderv(data, "w")
    data.table::set(data, 1:3, "x", 0)
  }
  for (name in names(data)) assign(name, rev(data[[name]]), environment(formula(fit)))
  after <- refusal_or(results(fit))
  c(
    differs(reopened, before, "After saving"),
    if (!is.null(after)) differs(after, before, "After the data have changed")
  )
}

try_case <- function(number) {
  case <- draw_case()
  if (!all(vapply(packages_for(case$kinds), has_package, NA))) {
    return(NULL)
  }
  if (case$holder != "data.frame" && !has_package(case$holder)) case$holder <- "data.frame"
  data <- held_as(with_ids(case$rows, case$kinds), case$holder)
  rows <- case$rows[complete.cases(case$rows[all.vars(case$formula)]), ]
  used <- held_as(with_ids(rows, case$kinds), case$holder)
  terms <- expected_terms(case, rows)
  attempt <- function(faults) {
    tryCatch(faults, error = function(error) paste("Error:", conditionMessage(error)))
  }
  faults <- attempt({
    fit <- suppressWarnings(gpu_glm(
      case$formula, case$family, data,
      method = "nuts", chains = 2, warmup = 4, draws = 3, max_treedepth = 2
    ))
    c(
      attempt(check_parameters(fit, terms)), attempt(check_fitted(fit, case, rows, terms)),
      attempt(check_with_lme4(fit, case, data)), attempt(check_own_rows(fit, case, used)),
      attempt(check_other_types(fit, case, used)), attempt(check_new_level(fit, case, rows)),
      attempt(check_later_changes(fit, data))
    )
  })
  if (length(faults) == 0) {
    return(character())
  }
  heading <- sprintf(
    "%s, %s, in a %s with g: %s and h: %s", deparse1(case$formula), case$family, case$holder,
    case$kinds[["g"]], case$kinds[["h"]]
  )
  paste(c(heading, faults), collapse = "\n  ")
}
