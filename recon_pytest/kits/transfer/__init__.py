"""Transfer credit: does a course satisfy a requirement?"""
