# Links into this R's library those packages of another R's that it can load.
# usage: Rscript tools/borrow-packages.R LIBRARY
lender <- commandArgs(trailingOnly = TRUE)
wanted <- setdiff(dir(lender), dir(.Library))
links <- file.path(.Library, wanted)
stopifnot(file.symlink(file.path(lender, wanted), links))
loads <- suppressMessages(vapply(wanted, requireNamespace, NA, quietly = TRUE))
stopifnot(file.remove(links[!loads]))
cat(R.version.string, "cannot load", toString(wanted[!loads]), "\n")
