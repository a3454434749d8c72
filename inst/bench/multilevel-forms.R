# Partial centring beside the centred and non-centred forms, with the same sampler, by the least ESS
# for each thousand passes.
# usage: Rscript multilevel-forms.R FOLDER
library(gpubase)
partial_start <- gpubase:::multilevel_start

# Gives each level this information and no pull. With none the form is non-centred, and with very
# much it is centred. The coefficients keep their dense metric.
with_information <- function(information) {
  function(target, groups, design, normal) {
    start <- partial_start(target, groups, design, normal)
    state <- start$state
    frame <- start$target$groups$frames[[1]]
    sd <- state$reports[[1]]
    frame$information[] <- information
    frame$pull[] <- 0
    frame[c("directions", "shares")] <- list(matrix(0, frame$levels, 0), numeric())
    start$target$groups$frames[[1]] <- frame
    to_standard <- sqrt(information + 1 / sd^2)
    centre <- c(state$own, state$covariances[[1]], state$effects[[1]] * to_standard)
    own <- seq_along(state$own)
    scales <- c(own, 1 / sqrt(frame$levels), rep(min(sd, 0.3) * to_standard, frame$levels))
    root <- diag(scales)
    root[own, own] <- normal$root
    start$normal <- list(centre = centre, root = root)
    start
  }
}
forms <- list(
  partial = partial_start, centred = with_information(1e8), `non-centred` = with_information(0)
)

sizes <- list(
  `5 groups of 400` = rep(400, 5), `600 groups of 2` = rep(2, 600),
  `4 of 300 and 300 of 2` = c(rep(300, 4), rep(2, 300)), `60 of 20 with deviation 0` = rep(20, 60)
)
table <- do.call(rbind, lapply(seq_along(sizes), function(k) {
  set.seed(k)
  g <- rep(seq_along(sizes[[k]]), sizes[[k]])
  x <- rnorm(length(g))
  data <- data.frame(g, x, y = rbinom(length(g), 1, plogis(x + rnorm(max(g), 0, k < 4)[g])))
  do.call(rbind, lapply(names(forms), function(form) {
    utils::assignInNamespace("multilevel_start", forms[[form]], "gpubase")
    fit <- suppressWarnings(
      gpu_logit_fit(y ~ x + (1 | g), data, method = "nuts", seed = 1, device = "cpu")
    )
    ess <- min(fit$convergence[, "ess_bulk"])
    data.frame(
      groups = names(sizes)[[k]], form, ess = round(ess), passes = fit$passes,
      ess_per_1000_passes = signif(1000 * ess / fit$passes, 3),
      rhat = round(max(fit$convergence[, "rhat"]), 3),
      divergent = sum(fit$sampler[, , "divergent__"])
    )
  }))
}))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "multilevel-forms.csv"), row.names = FALSE)
print(table, row.names = FALSE)
