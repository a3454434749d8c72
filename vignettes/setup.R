# What the vignettes share.
knitr::opts_chunk$set(collapse = TRUE, comment = "#>", fig.width = 7, fig.height = 4, dpi = 72)
options(gpubase.threads = 2, knitr.kable.NA = "")
set.seed(1)

recorded <- function(name) {
  read.csv(system.file("bench", "results", paste0(name, ".csv"), package = "gpubase"))
}

plot_bars <- function(values, labels, axis) {
  old <- par(mar = c(4, 14, 1, 1))
  on.exit(par(old))
  barplot(rev(values), names.arg = rev(labels), horiz = TRUE, las = 1, xlab = axis, cex.names = 0.8)
}
