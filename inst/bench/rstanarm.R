# Posterior means, standard deviations and 5% and 95% quantiles beside rstanarm's, on real data and
# with gpubase's default prior. A difference is in Monte Carlo errors.
# usage: Rscript rstanarm.R FOLDER
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
data("wells", package = "rstanarm")

cases <- list(
  wells = list(switch ~ dist + arsenic + assoc + educ, wells),
  infert = list(case ~ age + parity + education + spontaneous + induced, infert),
  birthwt = list(low ~ age + lwt + factor(race) + smoke + ptl + ht + ui, MASS::birthwt),
  menarche = list(cbind(Menarche, Total - Menarche) ~ Age, MASS::menarche),
  mtcars = list(am ~ wt + hp + qsec, mtcars)
)

describe <- function(draws) {
  tails <- c(0.05, 0.95)
  list(
    values = apply(draws, 3, function(x) c(mean(x), sd(x), quantile(x, tails))),
    errors = apply(draws, 3, function(x) {
      c(posterior::mcse_mean(x), posterior::mcse_sd(x), posterior::mcse_quantile(x, tails))
    })
  )
}

table <- do.call(rbind, Map(names(cases), cases, f = function(name, case) {
  fit <- gpu_logit_fit(case[[1]], case[[2]], method = "nuts", draws = 10000, seed = 1)
  # rstanarm too puts the intercept's prior at the predictors' means.
  theirs <- rstanarm::stan_glm(
    case[[1]], binomial, case[[2]],
    prior = rstanarm::normal(0, fit$prior$scale[-1]), prior_intercept = rstanarm::normal(0, 2.5),
    iter = 11000, warmup = 1000, seed = 1, refresh = 0
  )
  ours <- describe(as.array(fit))
  theirs <- describe(as.array(theirs))
  z <- (ours$values - theirs$values) / sqrt(ours$errors^2 + theirs$errors^2)
  data.frame(
    data = name, rows = nrow(case[[2]]), comparisons = length(z), largest_z = round(max(abs(z)), 2),
    rms_z = round(sqrt(mean(z^2)), 2)
  )
}))
write.csv(table, file.path(folder, "rstanarm.csv"), row.names = FALSE)
print(table, row.names = FALSE)
stopifnot(table$largest_z < 4)
