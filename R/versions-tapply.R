# tapply() and ave() with a summary that the device knows, on the groupings of R/array-groups.R.

# The value of `na.rm` in a list that holds no other argument, or NULL.
only_na_rm <- function(arguments) {
  if (length(arguments) == 0) {
    FALSE
  } else if (identical(names(arguments), "na.rm") && is_flag(arguments[[1]])) {
    arguments[[1]]
  }
}

# A list of each group's `values` and `sizes`, or NULL if `f` is not among the common summaries.
group_summary <- function(x, keys, f, arguments) {
  name <- known_function(f, c("sum", "mean", "length", "min", "max", "median", "var", "sd"))
  # The arguments of another function may not be meant to be evaluated.
  na.rm <- if (!is.null(name)) only_na_rm(arguments)
  like <- first_resident(c(list(x), keys))
  is_usual <- all(!is.null(na.rm), !is.null(like), is_numbers(x), is_grouping(keys, length(x))) &&
    (name != "length" || length(arguments) == 0)
  if (!is_usual) {
    return(NULL)
  }
  x <- bare(on_device(x, like))
  grouping <- grouping_of(keys, like)
  grouping$codes <- gpu_eval(grouping$codes)
  grouping$sizes <- group_sizes(grouping)
  used <- grouping
  if (na.rm && anyNA(x)) {
    used$codes <- gpu_eval(apply_op("ifelse", is.na(x), NA, grouping$codes))
    used$sizes <- group_sizes(used)
  }
  # Base R has its own types, values and warnings for no group, and for one with nothing left.
  is_emptied <- name %in% c("min", "max") && any(used$sizes == 0L & grouping$sizes > 0L)
  if (is_emptied || !any(grouping$sizes > 0L)) {
    return(NULL)
  }
  c(grouping, list(values = summarise_groups(name, x, used)))
}

summarise_groups <- function(name, x, grouping) {
  total <- function(terms) cpp_fold_by_group(terms, "sum", grouping$codes, 1, grouping$count)
  means <- function() {
    means <- total(as_real(x)) / grouping$sizes
    if (!any(is.infinite(means))) {
      return(means)
    }
    # A sum can overflow where its mean does not.
    apply_op("ifelse", is.infinite(means), total(x * 2^-32) / grouping$sizes * 2^32, means)
  }
  variances <- function() {
    squares <- total((x - take_at(means(), grouping$codes))^2)
    apply_op("ifelse", grouping$sizes > 1L, squares / (grouping$sizes - 1L), NA)
  }
  switch(name,
    length = grouping$sizes,
    sum = {
      sums <- total(if (is_whole(x)) as_type(x, "integer") else x)
      # As in sum(), whole numbers that overflow become doubles.
      reals <- if (is_whole(x) && anyNA(sums)) total(as_real(x))
      if (any(is.na(sums) & !is.na(reals))) reals else sums
    },
    mean = means(),
    var = variances(),
    sd = sqrt(variances()),
    median = group_order_statistic(x, grouping, 0.5),
    {
      if (is_whole(x)) x <- as_type(x, "integer")
      fold <- c(min = "least", max = "greatest")[[name]]
      cpp_fold_by_group(x, fold, grouping$codes, 1, grouping$count) %||%
        group_order_statistic(x, grouping, as.double(name == "max"))
    }
  )
}

# The quantile at 0, 0.5 or 1. It has the type of x unless some median is a mean of two.
group_order_statistic <- function(x, grouping, probability) {
  sizes <- grouping$sizes
  sorted <- gpu_eval(take_at(x, order_by_keys(list(grouping$codes, x))))
  starts <- as_type(cpp_scan(sizes, "sum") - sizes, "index")
  last <- cpp_take(sorted, starts + sizes - 1)
  is_picked <- probability != 0.5 || !any(sizes %% 2L == 0L & sizes > 0L & !is.na(last))
  values <- if (is_picked) {
    cpp_take(sorted, starts + (as_type(sizes - 1L, "index") * (2 * probability)) %/% 2)
  } else {
    sorted_quantiles(sorted, starts, sizes, probability, 7)
  }
  apply_op("ifelse", is.na(last) | sizes == 0L, NA, values)
}

as_keys <- function(index) {
  if (is.list(index)) as.list(index) else list(index)
}

array_tapply <- function(x, index, f, arguments, default) {
  keys <- as_keys(index)
  found <- if (is_single(default)) group_summary(x, keys, f, arguments)
  if (is.null(found)) {
    return(NULL)
  }
  values <- replace(fetch_values(found$values), fetch_values(found$sizes) == 0, default)
  array(values, lengths(found$levels), setNames(found$levels, names(keys)))
}

array_ave <- function(x, keys, f) {
  found <- if (is_gpu_array(x)) group_summary(x, keys, f, list())
  # Base R also takes the extremes of the empty groups, which warns and makes integers doubles.
  if (!is.null(found) && (is.null(known_function(f, c("min", "max"))) || all(found$sizes > 0L))) {
    values <- apply_op("ifelse", is.na(found$codes), x, take_at(found$values, found$codes))
    with_attributes(values, all_attributes(x))
  }
}
