# Whole fits with group terms by maximum likelihood, from a data frame, beside lme4. `SCALE`
# multiplies the rows and levels of the generated jobs, and leaves the peers out if it is above 1.
# Above 100 there is one job, which has more rows for each level.
# usage: Rscript multilevel-mle.R FOLDER [SCALE [DEVICE ...]]    by default 1 and cpu
library(gpubase)
words <- commandArgs(TRUE)
scale <- as.double(c(words[-1], 1)[[1]])
devices <- if (length(words) > 2) words[-(1:2)] else "cpu"

# Levels differ in size. With no `items`, the second term is one in which the persons are nested.
generated <- function(rows, persons, items, draw) {
  set.seed(1)
  unequal <- function(levels) {
    c(seq_len(levels), sample(levels, rows - levels, TRUE, 1 / (seq_len(levels) + 20)))
  }
  d <- as.data.frame(replicate(5, rnorm(rows), FALSE), col.names = paste0("x", 1:5))
  d$person <- unequal(persons)
  d$item <- if (items > 0) sample(unequal(items)) else d$person %/% 10 + 1
  d$y <- draw(d$x1 - d$x2 / 2 + rnorm(persons)[d$person] + rnorm(max(d$item), 0, 0.5)[d$item])
  d
}
normal <- function(eta) eta + rnorm(length(eta))
binary <- function(eta) rbinom(length(eta), 1, plogis(eta))
two_terms <- y ~ x1 + x2 + x3 + x4 + x5 + (1 | person) + (1 | item)

jobs <- list(
  crossed = list(two_terms, gaussian, \() generated(1e5 * scale, 5e3 * scale, 500 * scale, normal)),
  logit = list(two_terms, binomial, \() generated(5e4 * scale, 2e3 * scale, 200, binary)),
  nested = list(two_terms, gaussian, \() generated(1e5 * scale, 1e4 * scale, 0, normal))
)
if (scale > 100) {
  huge <- \() generated(1e5 * scale, 625 * scale, 50 * scale, normal)
  jobs <- list(ratings = list(two_terms, gaussian, huge))
} else if (scale <= 1) {
  jobs <- c(jobs, list(
    InstEval = list(y ~ service + (1 | s) + (1 | d) + (1 | dept), gaussian, \() lme4::InstEval),
    Chem97 = list(score ~ gcsecnt + (1 | school) + (1 | lea), gaussian, \() mlmRev::Chem97),
    Exam = list(normexam ~ standLRT + (standLRT | school), gaussian, \() mlmRev::Exam),
    sleepstudy = list(Reaction ~ Days + (Days | Subject), gaussian, \() lme4::sleepstudy),
    cbpp = list(cbind(incidence, size - incidence) ~ period + (1 | herd), binomial, \() lme4::cbpp)
  ))
}

timed <- function(fit, calls = 1) {
  start <- gpubase:::cpp_seconds()
  for (call in seq_len(calls)) loglik <- c(logLik(suppressMessages(fit())))
  list(seconds = signif((gpubase:::cpp_seconds() - start) / calls, 3), loglik = loglik)
}

measure <- function(name, job) {
  d <- job[[3]]()
  by_lme4 <- function() {
    if (identical(job[[2]], gaussian)) {
      lme4::lmer(job[[1]], d, REML = FALSE, control = lme4::lmerControl(calc.derivs = FALSE))
    } else {
      lme4::glmer(job[[1]], d, job[[2]], lme4::glmerControl("nloptwrap", calc.derivs = FALSE))
    }
  }
  if (nrow(d) < 1e4) by_lme4()
  theirs <- if (scale <= 1) timed(by_lme4)
  do.call(rbind, lapply(devices, function(device) {
    fit <- function() gpu_glm(job[[1]], job[[2]], d, REML = FALSE, device = device)
    first <- timed(fit)
    later <- timed(fit, if (scale <= 1) 5 else if (scale <= 100) 3 else 1)
    stopifnot(later$loglik > theirs$loglik - 1e-4)
    data.frame(
      job = name, rows = nrow(d), device, first = first$seconds, later = later$seconds,
      lme4 = c(theirs$seconds, NA)[[1]]
    )
  }))
}

table <- do.call(rbind, Map(measure, names(jobs), jobs))
write.csv(table, file.path(words[[1]], paste0("multilevel-mle-", scale, ".csv")), row.names = FALSE)
print(table, row.names = FALSE)
