shaped_values <- list(
  c(1.5, 2), 1:2, c(TRUE, NA), as.raw(1:2), c(1i, 2), matrix(1:4 / 2, 2), matrix(1:4, 2),
  matrix(TRUE), array(1:8 / 2, c(2, 2, 2)), array(1:2), dist(1:3)
)

test_on_devices("a user's generic reaches the methods that the plain vector would", {
  visited <- function(x) UseMethod("visited")
  for (class in c("matrix", "array", "double", "integer", "numeric", "logical", "raw", "complex",
                  "dist", "vector")) {
    assign(paste0("visited.", class), eval(bquote(function(x) c(.(class), NextMethod()))))
  }
  visited.default <- function(x) "default" # nolint: object_name_linter.
  for (x in shaped_values) {
    there <- gpu_array(x)
    expect_identical(visited(there), visited(x))
    expect_identical(visited(unserialize(serialize(there, NULL))), visited(x))
    for (class in c("numeric", "integer", "matrix", "array", "dist")) {
      expect_identical(rapply(list(there), length, class), rapply(list(x), length, class))
    }
    expect_identical(rapply(list(there), length, "gpu_array"), length(x))
  }
  steps <- alist(
    m[1, ], m > 1, m / 2, `dim<-`(m, NULL), `dim<-`(m, c(1, 2, 2)), replace(m, 1, 0.5),
    c(m) %*% 1:4, drop(m[1, , drop = FALSE]), as.double(m), m * 1i
  )
  m <- matrix(1:4, 2)
  for (step in steps) {
    expect_identical(visited(eval(step, list(m = gpu_array(m)))), visited(eval(step)))
  }
})

test_that("methods for gpu_array come first, also after it has joined a class union", {
  seen <- in_new_r(function() {
    assign("kind", function(x) UseMethod("kind"), globalenv())
    assign("kind.gpu_array", function(x) c("device", NextMethod()), globalenv())
    assign("kind.matrix", function(x) "matrix", globalenv())
    methods::setClassUnion("numbers", c("numeric", "gpu_array"), globalenv())
    methods::setClass("box", slots = c(x = "numbers", y = "gpu_array"), where = globalenv())
    methods::setGeneric("formal", function(x) standardGeneric("formal"), where = globalenv())
    methods::setMethod("formal", "gpu_array", function(x) "formal", globalenv())
    x <- gpu_array(diag(2), device = "cpu")
    list(kind(x), formal(x), methods::is(x, "gpu_array"), sum(methods::new("box", x = x, y = x)@x))
  })
  expect_identical(seen, list(c("device", "matrix"), "formal", TRUE, 2))
})

test_on_devices("R's generics go by the shape where R has changed it behind the class", {
  expect_as_in_r(v = c(1, 1, 2, 2, 5, 5), m = matrix(1:3, 1), {
    head(structure(v, dim = 2:3), 1)
    tail(base::drop(m), 2)
    unique(`attr<-`(v, "dim", 2:3))
    dim(marginSums(structure(v, dim = 2:3), 1))
    subset(structure(v, dim = 2:3), c(TRUE, FALSE))
    unique(`attributes<-`(c(1, 1, 2, 2), attributes(cbind(v, v)[1:2, ])))
  })
})
