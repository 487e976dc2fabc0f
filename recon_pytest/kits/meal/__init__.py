"""School meal claims: do the count sheets support the claim?"""
