"""The arrays of other libraries, and the iterators that the C library reads them through."""
