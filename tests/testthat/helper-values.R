# Steps on three variables, where `i`, `j` and `k` are random.
value_steps <- alist(
  a <- b, b <- c, c <- a, a <- b + c, b <- -a, c <- t(t(a)), a[i, j] <- k, b[, j] <- c[, 1],
  c[i, ] <- k, a[c(i, j), 2] <- 1:2, b[b > k] <- 0, c[[i]] <- a[[j]], a[, j] <- a[, 1] + b[i, ],
  attr(b, "note") <- k, colnames(c) <- NULL, a <- pt(b, 3) * 0 + b,
  c <- round(besselI(0 * a, 0)) * c,
  b <- `attr<-`(`[<-`(unclass(a), i, k), "class", oldClass(a)),
  base::max.col(c, "first"), c(0, a), sum(b), storage.mode(a) <- "double",
  a <- unserialize(serialize(a, NULL)), gc(full = FALSE)
)

# Takes the same random steps with arrays and with plain matrices. `collect` wraps those with
# arrays.
expect_values_like_plain <- function(count, collect = identity) {
  plain <- list2env(
    replicate(3, matrix(sample(99, 1600, TRUE) + 0, 40), FALSE) |> setNames(letters[1:3])
  )
  arrays <- list2env(eapply(plain, gpu_array))
  for (step in sample(value_steps, count, TRUE)) {
    step <- do.call(
      substitute, list(step, list(i = sample(40, 1), j = sample(40, 1), k = sample(99, 1)))
    )
    eval(step, plain)
    collect(eval(step, arrays))
    # Reading all of them each time would hide what stays pending or is rebuilt late.
    name <- sample(letters[1:6], 1)
    if (!is.null(plain[[name]])) {
      testthat::expect_identical(to_host(arrays[[name]] * 1), plain[[name]], label = deparse1(step))
    }
  }
}
