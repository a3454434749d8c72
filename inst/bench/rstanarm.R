# Posterior means, standard deviations and 5% and 95% quantiles beside rstanarm's, on real data and
# with each package's default priors. A difference is in Monte Carlo errors.
# usage: Rscript rstanarm.R FOLDER
library(gpubase)
source(system.file("bench", "rstanarm-agreement.R", package = "gpubase"))
folder <- commandArgs(TRUE)[[1]]
data("wells", "kidiq", package = "rstanarm")

cases <- list(
  wells = list(switch ~ dist + arsenic + assoc + educ, binomial(), wells),
  birthwt = list(low ~ age + lwt + factor(race) + smoke + ptl + ht + ui, binomial(), MASS::birthwt),
  menarche = list(cbind(Menarche, Total - Menarche) ~ Age, binomial("probit"), MASS::menarche),
  kidiq = list(kid_score ~ mom_hs + mom_iq + mom_age, gaussian(), kidiq),
  mtcars = list(mpg ~ wt + hp + qsec, gaussian(), mtcars),
  warpbreaks = list(breaks ~ wool * tension, poisson(), warpbreaks),
  Boston = list(medv ~ rm + lstat + chas, Gamma("log"), MASS::Boston),
  cats = list(Hwt ~ Bwt + Sex, inverse.gaussian("log"), MASS::cats),
  quine = list(Days ~ Eth + Sex + Age + Lrn, gpu_negbin(), MASS::quine)
)

table <- do.call(rbind, Map(names(cases), cases, f = function(name, case) {
  family <- case[[2]]
  fit <- gpu_glm(case[[1]], family, case[[3]], method = "bayes", draws = 10000, seed = 1)
  theirs <- rstanarm::stan_glm(
    case[[1]], if (name == "quine") rstanarm::neg_binomial_2() else family, case[[3]],
    iter = 11000, warmup = 1000, seed = 1, refresh = 0
  )
  data.frame(
    data = name, family = family$family, link = family$link, rows = nrow(case[[3]]),
    sampler = fit$algorithm, agreement(as.array(fit), as.array(theirs))
  )
}))
write.csv(table, file.path(folder, "rstanarm.csv"), row.names = FALSE)
print(table, row.names = FALSE)
stopifnot(table$largest_z < 4)
