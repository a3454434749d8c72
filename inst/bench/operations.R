# Arithmetic and linear algebra on resident arrays, beside the peers' times if the folder has them.
# usage: Rscript operations.R FOLDER [DEVICE ...]
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value
devices <- bench$devices
pool <- runif(2e8) * pi

differs_at <- function(positions, expected) {
  function(result) max(abs(as.vector(result[positions]) - expected)) / max(abs(expected))
}

fused <- function(count) {
  formula <- function(x, y) sum(exp(-(x - y)^2 / 2) * y + 1)
  inputs <- list(pool[1:count], pool[count + 1:count])
  error <- differs_at(1, do.call(formula, inputs))
  lapply(devices, function(device) {
    x <- gpu_array(inputs[[1]], device = device)
    y <- gpu_array(inputs[[2]], device = device)
    bench$measure("fused", count, device, function() formula(x, y), error, 16 * count)
  })
}

streams <- function(sides) {
  count <- prod(sides)
  host <- array(pool[1:count], sides)
  row <- sample(sides[[1]], 5)
  column <- sample(sides[[2]], 5)
  at <- cbind(row, column)
  unlist(recursive = FALSE, lapply(devices, function(device) {
    x <- gpu_array(host, device = device)
    y <- gpu_eval(2 * x)
    row_of <- function(work, run, error, further) {
      bench$measure(work, sides, device, run, error, 8 * (count + further))
    }
    list(
      row_of("x + y", function() x + y, differs_at(at, 3 * host[at]), 2 * count),
      row_of("t", function() t(x), differs_at(at[, 2:1], host[at]), count),
      row_of("rowSums", function() rowSums(x), differs_at(row, rowSums(host[row, ])), sides[[1]]),
      row_of(
        "colSums", function() colSums(x), differs_at(column, colSums(host[, column])), sides[[2]]
      ),
      row_of("cumsum", function() cumsum(x), differs_at(count, sum(host)), count)
    )
  }))
}

linear_algebra <- function(order) {
  host <- matrix(pool[1:order^2] - pi / 2, order)
  right <- pool[order^2 + 1:order]
  last <- crossprod(host, host[, order])[, 1]
  in_last <- cbind(1:order, order)
  residual <- function(solution, b) max(abs(host %*% as.vector(solution) - b))
  unlist(recursive = FALSE, lapply(devices, function(device) {
    x <- gpu_array(host, device = device)
    b <- gpu_array(right, device = device)
    definite <- gpu_eval(crossprod(x))
    row_of <- function(work, run, error) bench$measure(work, c(order, order), device, run, error)
    list(
      row_of("crossprod", function() crossprod(x), differs_at(in_last, last)),
      row_of(
        "chol", function() chol(definite),
        function(u) differs_at(1:order, last)(crossprod(u, u[, order]))
      ),
      row_of("solve", function() solve(x, b), function(solution) residual(solution, right)),
      row_of("inverse", function() solve(x), function(inverse) residual(inverse[, 1], 1:order == 1))
    )
  }))
}

correlation <- function(sides) {
  host <- array(pool[1:prod(sides)], sides)
  error <- differs_at(cbind(1:9, sides[[2]]), cor(host[, 1:9], host[, sides[[2]]])[, 1])
  lapply(devices, function(device) {
    x <- gpu_array(host, device = device)
    bench$measure("cor", sides, device, function() cor(x), error)
  })
}

bench$write_table(name = "operations", do.call(rbind, c(
  fused(1e6), fused(1e8), streams(c(1e7, 10)), streams(c(10, 1e7)), streams(c(1e4, 1e4)),
  linear_algebra(8000), correlation(c(1e5, 2000))
)))
