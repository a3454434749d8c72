test_that("the masks are the exports that hide a function of R's own", {
  own <- c(ls(baseenv()), getNamespaceExports("stats"), getNamespaceExports("utils"))
  expect_setequal(intersect(getNamespaceExports("gpubase"), own), mask_names)
})

test_that("a mask has the arguments of the function that it hides", {
  for (name in setdiff(mask_names, "dist")) {
    theirs <- setdiff(names(formals(args(get(name, asNamespace("stats"))))), c("...", "LINPACK"))
    expect_identical(setdiff(names(formals(get(name, environment(to_host)))), "..."), theirs)
  }
})

test_that("the functions that are masked are not listed as methods of the namespace", {
  expect_false("masked" %in% unlist(getNamespaceInfo("gpubase", "S3methods")[, 1]))
})

test_that("ordinary objects get what they got before", {
  halve <- function(a, b) a / 2
  calls <- alist(
    diag(3), diag(nrow = 2), diag(, 2, 3), diag(2, 3), diag(x), var(c(1, NA, 3), , TRUE),
    dist(x, "man"),
    ifelse(TRUE, 1, stop("lazy")), ifelse(c(FALSE, NA), stop("lazy"), "a"), ifelse(x, "a", "b"),
    pmin(as.Date("2020-01-01"), as.Date("2019-01-01")), pmax(ordered(1:2), ordered(2:1)),
    outer(1:2, 1:2, "halve"), sweep(x, 1, 1:2, "halve"), colMeans(cars), cor(cars, method = "s"),
    solve(x), solve(qr(x), 1:2), which(x > 1, arr.ind = TRUE), pnorm(1, lower = FALSE),
    norm(x, "2"),
    crossprod(x), forwardsolve(x, 1:2), sd(c(1, NA, 3), TRUE), drop(x[1, , drop = FALSE]),
    Vectorize(pnorm)(1, lower.tail = c(TRUE, FALSE)), which(asS4(TRUE)), backsolve(2, 1)
  )
  inputs <- list(x = matrix(c(2, 1, 0, 3), 2), halve = halve)
  for (call in calls) {
    expect_identical(
      eval(call, inputs, environment(to_host)), eval(call, inputs, asNamespace("stats"))
    )
  }
})

test_that("Matrix and posterior work beside gpubase, attached before or after it", {
  skip_if_not_installed("Matrix")
  skip_if_not_installed("posterior")
  x <- matrix(c(4, 1, 1, 3), 2)
  ours <- alist(
    rowSums(g), colMeans(g, na.rm = TRUE), crossprod(g), crossprod(x, g), tcrossprod(g, g),
    solve(g),
    solve(x, g), solve(g, 1:2), diag(g), `diag<-`(g, 0), chol(g), chol2inv(g), norm(g),
    norm(g, "F"),
    det(g), t(g), mean(g), which(g > 1), drop(g), diff(g), head(g, 1), tail(g, 1), var(g), sd(g),
    g %*% g,
    lapply(list(g), as.matrix)[[1]], as.array(g)
  )
  theirs <- alist(
    rowSums(m), crossprod(m), solve(m), solve(m, 1:2), diag(m), norm(m), norm(m, "F"), which(m > 1),
    drop(m), chol2inv(chol(m)), m %*% m, tcrossprod(x, m), sd(r), var(r)
  )
  run <- function(packages, ours, theirs, x) {
    for (package in packages) suppressMessages(library(package, character.only = TRUE))
    g <- if ("gpubase" %in% packages) gpu_array(x, device = "cpu") else x
    m <- Matrix::Matrix(x, sparse = TRUE)
    r <- posterior::rvar(1:9)
    list(lapply(ours, function(call) as.vector(eval(call))), lapply(theirs, eval, environment()))
  }
  environment(run) <- globalenv()
  expected <- callr::r(run, list(c("Matrix", "posterior"), ours, theirs, x))
  for (packages in list(c("gpubase", "Matrix", "posterior"), c("Matrix", "posterior", "gpubase"))) {
    expect_equal(callr::r(run, list(packages, ours, theirs, x)), expected)
  }
})

test_that("attaching the package says in one line that it masks functions", {
  said <- callr::r(function() capture.output(library(gpubase), type = "message"))
  expect_length(said, 1)
  expect_match(said, "masks 30 functions")
})

test_that("a call goes on as it came, from the caller's frame", {
  use_masks <- function(prefix) {
    mask <- function(name) if (prefix == "") get(name) else getExportedValue(prefix, name)
    solve.local_class <- function(a, b, ...) list(missing(b), ...) # nolint: object_name_linter.
    x <- matrix(c(4, 1, 1, 3), 2, dimnames = list(1:2, 1:2))
    count <- 0
    list(
      mask("solve")(structure(1, class = "local_class"), extra = 2),
      mask("diag")(x, names = FALSE), mask("drop")(count <- count + 1), count,
      tryCatch(mask("sd")(1:3, wrong = 1), error = conditionMessage)
    )
  }
  expected <- list(list(TRUE, extra = 2), c(4, 3), 1, 1, "unused argument (wrong = 1)")
  for (prefix in c("", "gpubase")) expect_identical(in_new_r(use_masks, prefix), expected)
})

test_that("the examples of all masked functions print the same with and without gpubase", {
  skip_on_cran()
  skip_if(!nzchar(system.file("help", package = "stats")), "R's help pages are not installed")
  run_examples <- function(topics, is_attached) {
    if (is_attached) library(gpubase)
    pdf(NULL)
    lapply(topics, function(topic) {
      code <- example(topic, c("base", "stats"), character.only = TRUE, give.lines = TRUE)
      set.seed(1)
      said <- capture.output(
        source(exprs = parse(text = code), local = new.env(), print.eval = TRUE)
      )
      varies <- grepl("^ *[0-9.]+ +[0-9.]+ +[0-9.]+ *$|elapsed|<bytecode", said)
      c(length(code), said[!varies])
    })
  }
  environment(run_examples) <- globalenv()
  expected <- callr::r(run_examples, list(mask_names, FALSE))
  expect_gt(length(unlist(expected)), 500)
  expect_identical(callr::r(run_examples, list(mask_names, TRUE)), expected)
})

test_that("SparseM, pROC and proxy work beside gpubase, attached before or after it", {
  x <- matrix(c(4, 1, 1, 3), 2)
  ours <- alist(
    backsolve(chol(g), 1:2), forwardsolve(g, g), solve(g), solve(x, g), diag(g), norm(g), t(g),
    det(g), var(g), cov(g, g), dist(g), as.matrix(g), g %*% g, chol2inv(g)
  )
  theirs <- list(
    SparseM = alist(
      backsolve(chol(as.matrix.csr(x)), 1:2, twice = FALSE), solve(as.matrix.csr(x), 1:2),
      diag(as.matrix.csr(x)), norm(as.matrix.csr(x))
    ),
    pROC = alist(var(roc(c(0, 0, 1, 1, 0), c(1, 3, 2, 5, 0), quiet = TRUE)), var(x), cov(x, x)),
    proxy = alist(dist(x, x, method = "cosine"), dist(x, by_rows = FALSE))
  )
  run <- function(packages, calls, x) {
    for (package in packages) suppressMessages(library(package, character.only = TRUE))
    g <- if ("gpubase" %in% packages) gpu_array(x, device = "cpu") else x
    lapply(calls, function(call) as.vector(eval(call)))
  }
  environment(run) <- globalenv()
  for (other in names(theirs)) {
    skip_if_not_installed(other)
    expected <- c(
      callr::r(run, list(NULL, ours, x)), callr::r(run, list(other, theirs[[other]], x))
    )
    for (packages in list(c("gpubase", other), c(other, "gpubase"))) {
      expect_equal(callr::r(run, list(packages, c(ours, theirs[[other]]), x)), expected)
    }
  }
})
