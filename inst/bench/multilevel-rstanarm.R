# Multilevel posteriors and their speed on the CPU, beside rstanarm's under the same priors. Its
# prior on a deviation is a gamma, and with shape 1 the exponential. Ours is cut off at 0, so a
# normal far below 0 is the same exponential.
# usage: Rscript multilevel-rstanarm.R FOLDER
library(gpubase)
for (file in c("rstanarm-agreement.R", "multilevel-job.R")) {
  source(system.file("bench", file, package = "gpubase"))
}
exponential <- gpu_prior(-1e6, 1e3)
tenth <- multilevel_job("crossed", 0.1)

# rstanarm's prior on the intercept is for centred predictors, so both packages get such ones.
with_centred <- function(data, predictors) {
  data$x <- scale(model.matrix(predictors, data)[, -1], scale = FALSE)
  data
}
cbpp <- with_centred(lme4::cbpp, ~period)
epil <- with_centred(MASS::epil, ~ lbase + trt + V4)
cases <- list(
  cbpp = list(cbind(incidence, size - incidence) ~ x + (1 | herd), binomial, cbpp, 5000),
  epil = list(y ~ x + (1 | subject), poisson, epil, 5000),
  `a tenth of crossed` = list(tenth$formula, binomial, tenth$data, 1000)
)

table <- do.call(rbind, Map(names(cases), cases, f = function(name, case) {
  names(case) <- c("formula", "family", "data", "draws")
  our_seconds <- system.time(fit <- gpu_glm(
    case$formula, case$family, case$data, method = "nuts", draws = case$draws, seed = 1,
    prior = gpu_prior(0, 1), prior_intercept = gpu_prior(0, 1), prior_sd = exponential,
    device = "cpu"
  ))[["elapsed"]]
  their_seconds <- system.time(theirs <- rstanarm::stan_glmer(
    case$formula, case$data, case$family, prior = rstanarm::normal(0, 1),
    prior_intercept = rstanarm::normal(0, 1), warmup = 1000, iter = 1000 + case$draws, seed = 1,
    adapt_delta = fit$sampling$adapt_delta, cores = parallel::detectCores(), refresh = 0
  ))[["elapsed"]]
  theirs <- as.array(theirs)
  variables <- dimnames(theirs)[[3]]
  is_variance <- startsWith(variables, "Sigma")
  theirs[, , is_variance] <- sqrt(theirs[, , is_variance])
  variables <- sub("^Sigma.(.*):.Intercept.*", "sd_\\1__Intercept", variables)
  variables <- sub("^b..Intercept. (.*):(.*).$", "r_\\1[\\2,Intercept]", variables)
  ours <- as.array(fit)[, , variables]
  ess <- vapply(list(ours, theirs), function(draws) min(apply(draws, 3, posterior::ess_bulk)), 0)
  print(data.frame(
    data = name, agreement(ours, theirs), our_seconds, our_ess = round(ess[[1]]), their_seconds,
    their_ess = round(ess[[2]]),
    ratio = signif(ess[[1]] / our_seconds / ess[[2]] * their_seconds, 3)
  ))
}))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "multilevel-rstanarm.csv"), row.names = FALSE)
stopifnot(table$rms_z < 1.3)
