# Posteriors of real data with nested and crossed terms, with the defaults, beside the time of
# lme4's maximum. ESS and R-hat are the worst among the coefficients and the deviations.
# usage: Rscript multilevel-nested.R FOLDER [DEVICE]    by default cpu
library(gpubase)
words <- commandArgs(TRUE)
jobs <- list(
  Chem97 = list(score ~ gcsecnt + gender + (1 | lea / school), gaussian(), mlmRev::Chem97),
  egsingle = list(math ~ year + (year | childid) + (year | schoolid), gaussian(), mlmRev::egsingle),
  grouseticks = list(
    TICKS ~ YEAR + cHEIGHT + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION), poisson(),
    lme4::grouseticks
  ),
  InstEval = list(y ~ service + (1 | s) + (1 | d) + (1 | dept), gaussian(), lme4::InstEval)
)

measure <- function(formula, family, data) {
  is_linear <- family$family == "gaussian"
  peer <- system.time(suppressWarnings(
    if (is_linear) lme4::lmer(formula, data) else lme4::glmer(formula, data, family)
  ))[["elapsed"]]
  seconds <- system.time(
    fit <- gpu_glm(formula, family, data, method = "bayes", seed = 1, device = c(words, "cpu")[[2]])
  )[["elapsed"]]
  main <- fit$convergence[!startsWith(rownames(fit$convergence), "r_"), ]
  data.frame(
    rows = nrow(data), seconds, lme4 = round(peer, 3), ess = round(min(main[, "ess_bulk"])),
    rhat = round(max(main[, "rhat"]), 4), divergent = sum(fit$sampler[, , "divergent__"]),
    passes = fit$passes
  )
}

invisible(lme4::lmer(Reaction ~ Days + (1 | Subject), lme4::sleepstudy))
table <- do.call(rbind, lapply(jobs, function(job) print(do.call(measure, job))))
write.csv(table, file.path(words[[1]], "multilevel-nested.csv"))
stopifnot(table$rhat < 1.01, table$ess > 1500)
